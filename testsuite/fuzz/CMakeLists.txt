# Random kernels under random schedules; see docs/contributing/fuzzing.md.
add_executable(fuzz_driver driver.cpp launch.h)
warpsmith_set_options(fuzz_driver)
target_link_libraries(fuzz_driver PRIVATE warpsmith_edit)

add_test(NAME fuzz.slice COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 180
                                 --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.blocks COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 240 --kind blocks
                                  --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.products COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 60 --kind products
                                    --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.rows COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 120 --kind rows
                                --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.walks COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 120 --kind walks
                                 --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.windows COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 60 --kind windows
                                   --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.matches COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 60 --kind matches
                                   --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.sequences COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/sequences.py 0 60
                                     --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.loops COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/sequences.py 0 20 --loops
                                 --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.hosts COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/hosts.py 300 100
                                 --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.finds-host-faults COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/hosts.py 0 200 --plant
                                             --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.queues COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/hosts.py 0 100 --queues
                                  --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.cycles COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cycles.py 0 48
                                  --build ${PROJECT_BINARY_DIR})
foreach(kind networks tables launches)
  add_test(NAME fuzz.${kind} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cycles.py 0 24 --kind ${kind}
                                     --build ${PROJECT_BINARY_DIR})
  set_tests_properties(fuzz.${kind} PROPERTIES LABELS fuzz TIMEOUT 600)
endforeach()
add_test(NAME fuzz.floats COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/floats.py 1020 100 --straight
                                  --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.guarded-floats COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/floats.py 1120 100
                                  --build ${PROJECT_BINARY_DIR})
add_test(NAME fuzz.finds-unfused COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/floats.py 1000 20 --plant
                                         --build ${PROJECT_BINARY_DIR})
set_tests_properties(fuzz.slice fuzz.blocks fuzz.products fuzz.rows fuzz.walks fuzz.windows fuzz.sequences fuzz.loops fuzz.hosts
                     fuzz.matches fuzz.queues fuzz.cycles fuzz.finds-host-faults fuzz.floats fuzz.guarded-floats fuzz.finds-unfused PROPERTIES LABELS fuzz TIMEOUT 1200)

# Each run stops at the first batch that shows its fault.
foreach(fault short-halo no-alignment-check no-value-check no-overlap-check)
  add_test(NAME fuzz.finds-${fault} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/fuzz.py 0 600
                                            --plant ${fault} --build ${PROJECT_BINARY_DIR})
  set_tests_properties(fuzz.finds-${fault} PROPERTIES LABELS fuzz TIMEOUT 600)
endforeach()

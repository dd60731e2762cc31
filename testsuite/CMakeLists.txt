find_package(GTest REQUIRED CONFIG)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# warpsmith_unit_tests(NAME [AS_ONE] [LIBRARY...]) builds the sources of the current folder as bin/NAME_tests.
# AS_ONE compiles them together and makes them one CTest test, for tests that share a costly set-up.
function(warpsmith_unit_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg AS_ONE "" "")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
  add_executable(${name}_tests ${sources})
  warpsmith_set_options(${name}_tests)
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ${WARPSMITH_UNITY_BUILD})
  # Optimising GoogleTest's macros takes far longer than running them.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_compile_definitions(${name}_tests PRIVATE WARPSMITH_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE ${arg_UNPARSED_ARGUMENTS} GTest::gmock GTest::gmock_main)
  if(arg_AS_ONE)
    set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES LABELS unit)
  else()
    gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                         PROPERTIES LABELS unit)
  endif()
endfunction()

add_subdirectory(interpreter)

file(GLOB unit_folders CONFIGURE_DEPENDS unit/*/CMakeLists.txt)
foreach(list_file ${unit_folders})
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

set(WARPSMITH_CPU_NVCC ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cpu-nvcc)
add_subdirectory(cpu_runner)
add_subdirectory(equivalence)
add_subdirectory(fuzz)
add_subdirectory(gpu)
add_subdirectory(lit)
add_subdirectory(slurm)
add_subdirectory(wheel)

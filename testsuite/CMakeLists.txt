find_package(GTest REQUIRED CONFIG)
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
include(GoogleTest)

# warpsmith_unit_tests(NAME [LIBRARY...]) builds the sources of the current folder as bin/NAME_tests.
function(warpsmith_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
  add_executable(${name}_tests ${sources})
  warpsmith_set_options(${name}_tests)
  # Optimising GoogleTest's macros takes far longer than running them.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_compile_definitions(${name}_tests PRIVATE WARPSMITH_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gmock_main)
  gtest_discover_tests(${name}_tests TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS unit)
endfunction()

file(GLOB unit_folders CONFIGURE_DEPENDS unit/*/CMakeLists.txt)
foreach(list_file ${unit_folders})
  get_filename_component(folder ${list_file} DIRECTORY)
  add_subdirectory(${folder})
endforeach()

set(WARPSMITH_CPU_NVCC ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cpu-nvcc)
add_subdirectory(cpu_runner)
add_subdirectory(equivalence)
add_subdirectory(lit)

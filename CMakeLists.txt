cmake_minimum_required(VERSION 3.25)
project(warpsmith VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpsmith)

option(WARPSMITH_TESTS "Build the test suite" ON)
# Parsing the standard and Clang headers is most of a file's time, so this makes a clean build several times faster.
option(WARPSMITH_UNITY_BUILD "Compile the sources of each library together" OFF)

option(WARPSMITH_PORTABLE "Link all but the C library statically, for a release" OFF)

if(WARPSMITH_PORTABLE)
  add_link_options(-fuse-ld=lld -static-libstdc++ -static-libgcc)
  set(CMAKE_SKIP_RPATH ON)
  set(WARPSMITH_COMPRESSION -l:libz.a -l:libzstd.a)
else()
  set(WARPSMITH_COMPRESSION z zstd)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(support)
add_subdirectory(analysis)
add_subdirectory(rewriters)
add_subdirectory(runtime)
add_subdirectory(tool)
include(cmake/Install.cmake)
if(WARPSMITH_TESTS)
  enable_testing()
  add_subdirectory(testsuite)
endif()

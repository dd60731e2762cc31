# bin/cpu-nvcc, with the library and the precompiled header that it uses.
find_package(Boost REQUIRED COMPONENTS context)
find_program(WARPSMITH_CLANGXX clang++ HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)
list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)

# Shared, so that linking a program is quick. The program brings the sanitizer's symbols.
file(GLOB sources CONFIGURE_DEPENDS lib/*.cpp)
add_library(cpu_runner SHARED ${sources})
warpsmith_set_options(cpu_runner)
set_target_properties(cpu_runner PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(cpu_runner PRIVATE -O1 -fno-builtin)
target_include_directories(cpu_runner SYSTEM PRIVATE ${cuda_include})
target_link_libraries(cpu_runner PRIVATE warpsmith_capture Boost::context)

# Clang, which loads the plugin, brings LLVM's symbols.
add_library(cpu_runner_alignment MODULE alignment_plugin.cpp)
warpsmith_set_options(cpu_runner_alignment)
set_target_properties(cpu_runner_alignment PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(cpu_runner_alignment PRIVATE -O0)
target_include_directories(cpu_runner_alignment SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

configure_file(cpu-nvcc.in ${WARPSMITH_CPU_NVCC} @ONLY)
file(GLOB headers CONFIGURE_DEPENDS include/*.h)
add_custom_command(
  OUTPUT cpu_runner.pch cpu_runner_macros.h
  COMMAND ${WARPSMITH_CPU_NVCC} --precompile
  DEPENDS ${headers} cpu_nvcc.py ${WARPSMITH_CPU_NVCC} ${WARPSMITH_CLANGXX})
add_custom_target(cpu_nvcc ALL DEPENDS cpu_runner.pch)
add_dependencies(cpu_nvcc cpu_runner cpu_runner_alignment)

set(kernels ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/worker_kernels.fatbin)
# Machine code for the common chips, and PTX for the driver to compile for any other.
add_custom_command(OUTPUT ${kernels}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
  COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -fatbin -std=c++17 -I${PROJECT_SOURCE_DIR}
          -gencode arch=compute_75,code=compute_75 -gencode arch=compute_75,code=sm_80
          -gencode arch=compute_75,code=sm_90 ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${kernels}
  DEPENDS kernels.cu ../memory/values.h ../replay/element.h
  VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(warpsmith_worker ${sources} ${kernels})
warpsmith_set_options(warpsmith_worker)
target_link_libraries(warpsmith_worker PRIVATE warpsmith_replay warpsmith_memory warpsmith_driver)
# A run path would lead to the toolkit's stub of the driver.
set_target_properties(warpsmith_worker PROPERTIES OUTPUT_NAME warpsmith-worker SKIP_BUILD_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

warpsmith_library(toolkit warpsmith_support ${CMAKE_DL_LIBS})
target_compile_definitions(warpsmith_toolkit PRIVATE WARPSMITH_CUDA_MAJOR="${CUDAToolkit_VERSION_MAJOR}")

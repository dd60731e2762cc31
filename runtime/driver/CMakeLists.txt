# Only the worker and the injected library link this, so warpsmith itself starts without a driver. CUPTI is loaded at run
# time, since each major release of CUDA has its own.
find_path(WARPSMITH_CUPTI_INCLUDE cupti.h REQUIRED HINTS ${CUDAToolkit_INCLUDE_DIRS}
          ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
warpsmith_library(driver warpsmith_toolkit CUDA::cuda_driver)
target_include_directories(warpsmith_driver SYSTEM PUBLIC ${WARPSMITH_CUPTI_INCLUDE})

# Only the worker and the injected library link this, so warpsmith itself starts without a driver.
find_library(WARPSMITH_CUPTI cupti REQUIRED HINTS ${CUDAToolkit_LIBRARY_DIR} ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/lib64)
find_path(WARPSMITH_CUPTI_INCLUDE cupti.h REQUIRED HINTS ${CUDAToolkit_INCLUDE_DIRS}
          ${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include)
warpsmith_library(driver warpsmith_support CUDA::cuda_driver ${WARPSMITH_CUPTI})
target_include_directories(warpsmith_driver SYSTEM PUBLIC ${WARPSMITH_CUPTI_INCLUDE})

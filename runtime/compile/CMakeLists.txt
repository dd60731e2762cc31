# For SHA-256. By path, since LLVM's target would also link Z3 and other shared libraries that a release lacks.
warpsmith_library(compile warpsmith_toolkit ${LLVM_LIBRARY_DIR}/libLLVMSupport.a
                  ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a)
target_include_directories(warpsmith_compile SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

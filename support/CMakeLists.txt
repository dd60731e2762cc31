# LLVM's archives go by path, since its targets would also link Z3 and other shared libraries that a release lacks.
warpsmith_library(support Threads::Threads ${LLVM_LIBRARY_DIR}/libLLVMSupport.a ${LLVM_LIBRARY_DIR}/libLLVMDemangle.a)
target_include_directories(warpsmith_support SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})

warpsmith_library(compile warpsmith_toolkit LLVMSupport)
target_include_directories(warpsmith_compile SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

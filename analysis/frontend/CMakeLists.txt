# Clang's own targets depend on the shared libLLVM, so the archives are named by path: a release then needs no LLVM.
set(archives
  clangFormat clangToolingInclusions clangToolingCore clangRewrite clangDriver clangFrontend clangOptions clangParse
  clangSerialization clangSema clangAPINotes clangAnalysisLifetimeSafety clangAnalysis clangEdit clangASTMatchers
  clangAST clangLex clangSupport clangBasic
  LLVMWindowsDriver LLVMFrontendOpenMP LLVMFrontendDirective LLVMFrontendAtomic LLVMFrontendOffloading
  LLVMFrontendHLSL LLVMFrontendDriver LLVMPlugins LLVMObjectYAML LLVMScalarOpts LLVMInstCombine LLVMAggressiveInstCombine
  LLVMTransformUtils LLVMAnalysis LLVMProfileData LLVMSymbolize LLVMDebugInfoBTF LLVMDebugInfoPDB LLVMDebugInfoMSF
  LLVMDebugInfoCodeView LLVMDebugInfoGSYM LLVMDebugInfoDWARF LLVMObject LLVMTextAPI LLVMMCParser LLVMIRReader
  LLVMAsmParser LLVMMC LLVMDebugInfoDWARFLowLevel LLVMBitReader LLVMCore LLVMRemarks LLVMBitstreamReader
  LLVMBinaryFormat LLVMTargetParser LLVMOption LLVMSupport LLVMDemangle)
list(TRANSFORM archives REPLACE "(.+)" "${LLVM_LIBRARY_DIR}/lib\\1.a")

add_library(warpsmith_clang INTERFACE)
target_include_directories(warpsmith_clang SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS} ${CLANG_INCLUDE_DIRS})
target_link_libraries(warpsmith_clang INTERFACE ${archives} ${WARPSMITH_COMPRESSION} ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(warpsmith_clang INTERFACE LINKER:--gc-sections)

# The parser looks for Clang's resource headers under installRoot().
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpsmith/clang)
file(CREATE_LINK ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include
  ${PROJECT_BINARY_DIR}/lib/warpsmith/clang/include SYMBOLIC)

add_subdirectory(host)
add_subdirectory(lift)

warpsmith_library(frontend warpsmith_facts)
target_link_libraries(warpsmith_frontend PRIVATE warpsmith_clang warpsmith_host warpsmith_lift)

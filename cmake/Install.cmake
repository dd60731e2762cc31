# The installed tree has the build's layout, since the tool finds lib/warpsmith from its own path.
install(TARGETS warpsmith DESTINATION bin)
install(TARGETS warpsmith_inject warpsmith_watch warpsmith_worker DESTINATION lib/warpsmith)
install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/worker_kernels.fatbin DESTINATION lib/warpsmith)
# The scripts put it there if the toolkit lacks it.
install(PROGRAMS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/nvdisasm DESTINATION lib/warpsmith OPTIONAL)

# The build tree gets a copy too, so that it can stand in for an installation.
configure_file(cmake/warpsmithConfig.cmake lib/cmake/warpsmith/warpsmithConfig.cmake COPYONLY)
install(FILES cmake/warpsmithConfig.cmake DESTINATION lib/cmake/warpsmith)

# Clang's resource headers, less those for languages and processors that CUDA does not run with.
install(DIRECTORY ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include/ DESTINATION lib/warpsmith/clang/include
        REGEX "/include/(altivec|hexagon|hlsl|hvx|lasx|lsx|omp|opencl|ppc_|riscv|sifive|vecintrin|velintrin|wasm|zos_)" EXCLUDE)

install(FILES README.md DESTINATION share/doc/warpsmith OPTIONAL)
install(DIRECTORY docs DESTINATION share/doc/warpsmith)

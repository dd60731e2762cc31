warpsmith_unit_tests(runtime warpsmith_runtime warpsmith_memory)
get_filename_component(toolkit ${CUDAToolkit_BIN_DIR} DIRECTORY)
target_compile_definitions(runtime_tests PRIVATE WARPSMITH_TOOLKIT="${toolkit}")

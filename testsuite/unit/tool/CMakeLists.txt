warpsmith_unit_tests(tool warpsmith_cli)
# The launchers that the tests load call the stand-ins for the CUDA runtime in fake_gpu.cpp.
target_link_options(tool_tests PRIVATE LINKER:--export-dynamic-symbol=__cuda*,--export-dynamic-symbol=cuda*)
target_compile_definitions(tool_tests PRIVATE WARPSMITH_CPU_NVCC="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/cpu-nvcc")

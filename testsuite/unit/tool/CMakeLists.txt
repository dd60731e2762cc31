warpsmith_unit_tests(tool warpsmith_cli)
# The launchers that the tests load call the stand-ins for the CUDA runtime in fake_gpu.cpp.
target_link_options(tool_tests PRIVATE LINKER:--export-dynamic-symbol=__cuda*,--export-dynamic-symbol=cuda*)

warpsmith_library(interpreter warpsmith_pipeline)
# It runs whole launches.
target_compile_options(warpsmith_interpreter PRIVATE -O1)

warpsmith_library(model warpsmith_ir)

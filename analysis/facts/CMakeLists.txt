warpsmith_library(facts warpsmith_ir)

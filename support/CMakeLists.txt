warpsmith_library(support Threads::Threads)

warpsmith_library(toolkit warpsmith_support ${CMAKE_DL_LIBS})

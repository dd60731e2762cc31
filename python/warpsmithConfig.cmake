# pip puts this where CMake looks for an environment whose bin folder is on PATH.
file(GLOB _warpsmith_config
     "${CMAKE_CURRENT_LIST_DIR}/../../../lib*/python3*/*-packages/warpsmith/lib/cmake/warpsmith/warpsmithConfig.cmake")
list(GET _warpsmith_config 0 _warpsmith_config)
include("${_warpsmith_config}")
unset(_warpsmith_config)

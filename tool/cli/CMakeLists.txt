warpsmith_library(cli warpsmith_project)
target_link_libraries(warpsmith_cli PRIVATE CLI11::CLI11)
target_compile_definitions(warpsmith_cli PRIVATE WARPSMITH_VERSION="${PROJECT_VERSION}")

add_subdirectory(capture)
add_subdirectory(compile)
add_subdirectory(replay)

# Everything that a client of runtime/ needs.
add_library(warpsmith_runtime INTERFACE)
target_link_libraries(warpsmith_runtime INTERFACE warpsmith_capture warpsmith_compile warpsmith_replay)

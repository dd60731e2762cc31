add_subdirectory(toolkit)
add_subdirectory(capture)
add_subdirectory(compile)
add_subdirectory(replay)
add_subdirectory(memory)
add_subdirectory(driver)
add_subdirectory(inject)
add_subdirectory(watch)
add_subdirectory(worker)

# Everything that a client of runtime/ needs: the libraries that it links, and the files that they start.
add_library(warpsmith_runtime INTERFACE)
target_link_libraries(warpsmith_runtime INTERFACE warpsmith_capture warpsmith_compile warpsmith_replay)
add_dependencies(warpsmith_runtime warpsmith_inject warpsmith_watch warpsmith_worker)

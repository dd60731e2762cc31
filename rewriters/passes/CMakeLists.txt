add_subdirectory(scalar)
add_subdirectory(nest)
add_subdirectory(block)
add_subdirectory(late)

add_subdirectory(passes)
add_subdirectory(schedule)
add_subdirectory(print)
add_subdirectory(edit)

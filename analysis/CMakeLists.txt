add_subdirectory(ir)
add_subdirectory(facts)
add_subdirectory(frontend)
add_subdirectory(model)

# It takes longest, so it starts first.
add_test(NAME wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run)
set_tests_properties(wheel PROPERTIES LABELS wheel SKIP_RETURN_CODE 77 COST 10000 TIMEOUT 3600)

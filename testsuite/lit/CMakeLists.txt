# Each .cu and .test file is one CTest test, so that CTest schedules and counts them.
find_program(WARPSMITH_LIT lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cu *.test)
list(FILTER tests EXCLUDE REGEX "(^|/)Inputs/")
foreach(test ${tests})
  add_test(NAME lit.${test} COMMAND ${WARPSMITH_LIT} --verbose --workers 1 ${CMAKE_CURRENT_BINARY_DIR}/${test})
  set_tests_properties(lit.${test} PROPERTIES LABELS lit SKIP_REGULAR_EXPRESSION "UNSUPPORTED: warpsmith" TIMEOUT 300)
endforeach()

add_executable(each_alone each_alone.cpp)
warpsmith_set_options(each_alone)
target_link_libraries(each_alone PRIVATE warpsmith_cli)

# One test for each program of each suite.
foreach(suite examples testsuite/traps testsuite/programs)
  set(cases_file ${PROJECT_SOURCE_DIR}/${suite}/cases.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${cases_file})
  file(READ ${cases_file} cases)
  string(JSON count LENGTH "${cases}")
  math(EXPR last "${count} - 1")
  foreach(index RANGE ${last})
    string(JSON name MEMBER "${cases}" ${index})
    add_test(NAME equivalence.${name}
             COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/equivalence.py ${name} --build ${PROJECT_BINARY_DIR})
    set_tests_properties(equivalence.${name} PROPERTIES LABELS equivalence TIMEOUT 600)
  endforeach()
endforeach()

warpsmith_unit_tests(rewrites AS_ONE warpsmith_print warpsmith_frontend)
# The interpreter runs whole launches.
set_source_files_properties(machine.cpp PROPERTIES COMPILE_OPTIONS -O1)

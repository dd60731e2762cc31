add_test(NAME slurm COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/cluster.py $<TARGET_FILE:warpsmith>)
set_tests_properties(slurm PROPERTIES LABELS slurm SKIP_RETURN_CODE 77 TIMEOUT 600)

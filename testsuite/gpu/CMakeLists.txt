add_test(NAME gpu.same-results COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/same_results.py
                                  --tool $<TARGET_FILE:warpsmith>)
set_tests_properties(gpu.same-results PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 TIMEOUT 900)

warpsmith_library(lift warpsmith_ir warpsmith_structure)
target_link_libraries(warpsmith_lift PRIVATE warpsmith_clang)
# It uses the IR's Expr and Stmt unqualified, and the others use Clang's.
set_source_files_properties(intrinsics.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

function(warpsmith_set_options target)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE -Wall -Wextra -Werror -Wno-missing-field-initializers)
  # Clang 22 reports libstdc++ 12's own use of a deprecated function in std::stable_sort.
  target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
endfunction()

# warpsmith_library(NAME [DEPENDENCY...]) builds the sources of the current folder as warpsmith_NAME.
function(warpsmith_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
  add_library(warpsmith_${name} STATIC ${sources})
  set_target_properties(warpsmith_${name} PROPERTIES LINKER_LANGUAGE CXX UNITY_BUILD ${WARPSMITH_UNITY_BUILD}
                        UNITY_BUILD_BATCH_SIZE 11)
  warpsmith_set_options(warpsmith_${name})
  target_link_libraries(warpsmith_${name} PUBLIC ${ARGN})
endfunction()

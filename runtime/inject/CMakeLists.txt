file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
add_library(warpsmith_inject MODULE ${sources})
warpsmith_set_options(warpsmith_inject)
target_link_libraries(warpsmith_inject PRIVATE warpsmith_capture warpsmith_driver)
# It lives in the user's process, so it exports its entry point alone.
target_link_options(warpsmith_inject PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:--no-undefined LINKER:--gc-sections)
# A run path would lead to the toolkit's stub of the driver.
set_target_properties(warpsmith_inject PROPERTIES SKIP_BUILD_RPATH ON)

add_library(warpsmith_watch MODULE watch.cpp)
warpsmith_set_options(warpsmith_watch)
# It is loaded into every program of a build, so it brings no other library.
target_link_options(warpsmith_watch PRIVATE -nostdlib++ LINKER:--as-needed LINKER:--no-undefined)

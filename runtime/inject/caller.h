// Tells the launches of frameworks and NVIDIA's libraries from the program's own.
#pragma once

#include <string>

namespace warpsmith::runtime {

/// The file name of such a library, if the call to the driver that is under way comes from one. Otherwise empty.
std::string launchingLibrary();

} // namespace warpsmith::runtime

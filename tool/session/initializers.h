// Keeps the user's static initializers out of the library that the final check loads.
#pragma once

#include <string>

namespace warpsmith::tool {

/// Gives an ELF object in which all of them but nvcc's registration of the kernels call `warpsmith_nothing`. They
/// register Python modules, open files and allocate on the GPU, and the linker then drops all that only they need.
std::string withoutInitializers(std::string object);

} // namespace warpsmith::tool

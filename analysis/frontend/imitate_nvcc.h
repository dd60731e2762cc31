// Makes the user's code see the macros that it sees under nvcc, and no others, so that it takes the same branches.
#pragma once

#include "analysis/frontend/preprocessing.h"

namespace clang {
class Preprocessor;
} // namespace clang

namespace warpsmith::frontend {

/// For Clang's command line.
std::vector<std::string> imitationFlags(const Preprocessing &nvcc);

/// Clang's CUDA headers include some of the toolkit's that nvcc does not. These texts, by name, take their place.
std::map<std::string, std::string> standInHeaders();

/// Call before anything is read. `resources` holds Clang's own headers.
void imitateNvcc(clang::Preprocessor &preprocessor, const Preprocessing &nvcc, const std::filesystem::path &resources);

} // namespace warpsmith::frontend

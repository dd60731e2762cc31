// The commands that nvcc would run to compile a file, from its --dryrun.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace warpsmith::frontend {

using Words = std::vector<std::string>;

/// The steps for one virtual architecture.
struct DeviceSteps {
  Words preprocessor, compiler;
  /// One for each real architecture.
  std::vector<Words> assemblers;
};

struct NvccSteps {
  /// The toolkit's own include flags.
  Words toolkitIncludes;
  Words hostPreprocessor;
  std::vector<DeviceSteps> devices;
};

/// `flags` are expanded already. Throws Error if nvcc rejects them, or compiles no device code with them.
NvccSteps stepsOf(const std::filesystem::path &nvcc, const Words &flags);

/// What follows `prefix` in the last word that starts with it, or the next word if nothing does.
std::optional<std::string> valueOf(const Words &words, const std::string &prefix);

} // namespace warpsmith::frontend

// The user's nvcc, and what their flags mean to it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace warpsmith::frontend {

struct Nvcc {
  std::filesystem::path path;
  /// The toolkit's folder, which holds bin/ and include/.
  std::filesystem::path root;
  /// As in "13.0.88".
  std::string version;
};

/// Looks on PATH, in CUDA_HOME and CUDA_PATH, and in /usr/local/cuda. Throws Error if there is none.
Nvcc findNvcc();

struct Toolchain {
  Nvcc nvcc;
  /// As in "sm_90" or "sm_90a".
  std::string architecture;
  /// Whether the user's flags chose it.
  bool flagsNameArchitecture = false;
  /// The rest of those that the flags name.
  std::vector<std::string> otherArchitectures;

  /// The user's flags less those that name a phase, an input, an output or an architecture, or only concern linking,
  /// and with `-arch=<architecture>`. They suit any build of the source: add `-cubin`, `-shared` or nothing.
  std::vector<std::string> compileFlags;
  /// Libraries, their folders, linker options and the program's other files. They go after the source when linking.
  std::vector<std::string> linkFlags;

  /// The NVRTC options that give nvcc's arithmetic and register limit. The architecture is not among them.
  std::vector<std::string> nvrtcOptions;
  bool fusesMultiplyAdd = true;
  bool flushesDenormals = false;
  bool roundsQuotients = true;
  bool fastMath = false;

  /// The standard, definitions and include paths with which Clang sees each side as nvcc does.
  std::vector<std::string> deviceArguments;
  std::vector<std::string> hostArguments;
  /// The macros by which nvcc and its host compiler make themselves known, such as __CUDACC_VER_MAJOR__.
  std::map<std::string, std::string> identityMacros;
};

/// Asks nvcc what `flags` mean; throws Error with its complaint if it rejects them. If they name no architecture, it is
/// `preferredArchitecture` (the GPU's, say) or else nvcc's default. If they name several, it is the highest that does
/// not exceed the preferred one, or the highest of all.
Toolchain makeToolchain(const std::vector<std::string> &flags, const std::string &preferredArchitecture = {});

} // namespace warpsmith::frontend

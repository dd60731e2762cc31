// The user's nvcc, and what their flags mean to it.
#pragma once

#include "analysis/frontend/preprocessing.h"

#include <filesystem>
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

/// Looks on PATH, in CUDA_HOME and CUDA_PATH, in /usr/local/cuda and among pip's packages. Throws Error if there is
/// none.
Nvcc findNvcc();

/// One compilation of the device code.
struct Target {
  /// As in "80" and "86", for PTX that is written for compute_80 and assembled for sm_86.
  std::string virtualName, realName;
  /// False for one that the build is merely likely to come to.
  bool isNamed = true;
  Preprocessing preprocessing;

  /// As in "sm_80".
  std::string architecture() const { return "sm_" + virtualName; }
  std::string flag() const { return "-gencode=arch=compute_" + virtualName + ",code=sm_" + realName; }
};

/// The flags that decide what float operations give.
struct Arithmetic {
  bool fusesMultiplyAdd = true;
  bool flushesDenormals = false;
  bool roundsQuotients = true;
  bool roundsRoots = true;
  bool fastMath = false;

  bool approximates() const { return fastMath || !roundsQuotients || !roundsRoots; }
};

/// Its flags hold those of the environment and of options files, so nvcc must be run withoutAmbientFlags().
struct Toolchain {
  Nvcc nvcc;
  /// That of the first target, as in "sm_90" or "sm_90a".
  std::string architecture;
  /// The first is the one that kernels are read and tuned for.
  std::vector<Target> targets;
  Preprocessing host;

  /// The user's flags less those that name a phase, an input, an output or an architecture, or only concern linking.
  std::vector<std::string> commonFlags;
  /// The same with `-arch=<architecture>`. They suit any build of the source: add `-cubin`, `-shared` or nothing.
  std::vector<std::string> compileFlags;
  /// Libraries, their folders, linker options and the program's other files. They go after the source when linking.
  std::vector<std::string> linkFlags;

  /// The NVRTC options that give nvcc's arithmetic and register limit. The architecture is not among them.
  std::vector<std::string> nvrtcOptions;
  Arithmetic arithmetic;
  bool isRelocatable = false;
  /// As under -G.
  bool debugsDevice = false;
};

/// As in 90 for "sm_90a".
int capabilityOf(const std::string &architecture);

/// What a preferred architecture means when the flags name none.
enum class Preference : uint8_t {
  /// The user will build for it.
  Stated,
  /// It is a GPU's or a plan's, and the user may well build for nvcc's default.
  Likely,
};

/// Asks nvcc what `flags` mean; throws Error with its complaint if it rejects them. If they name no architecture, it is
/// `preferredArchitecture` or else nvcc's default. If they name several, it is the highest that does not exceed the
/// preferred one, or the highest of all.
Toolchain makeToolchain(const std::vector<std::string> &flags, const std::string &preferredArchitecture = {},
                        Preference preference = Preference::Stated);

} // namespace warpsmith::frontend

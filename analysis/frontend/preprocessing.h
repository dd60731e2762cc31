// What nvcc's preprocessor knows before it reads a file. The host compiler is asked, with nvcc's own command.
#pragma once

#include "analysis/frontend/nvcc_steps.h"

#include <cstdint>
#include <map>

namespace warpsmith::frontend {

struct IncludeFolder {
  enum class Kind : uint8_t {
    User,
    /// Named by -isystem or the like.
    Library,
    /// The toolkit's, the standard library's or the system's.
    Platform,
    /// Holds the host compiler's stddef.h and intrinsics, for which Clang has its own.
    Builtin,
  };

  std::filesystem::path path;
  Kind kind = Kind::User;
  bool isForQuotesOnly = false;
};

struct Preprocessing {
  /// The standard, the forced includes, and the macros that flags define or remove, as Clang's arguments.
  Words arguments;
  /// The macros that the host compiler and nvcc define unasked, such as __GNUC__ and __CUDACC_VER_MAJOR__.
  std::map<std::string, std::string> compilerMacros;
  /// In the order in which they are searched.
  std::vector<IncludeFolder> folders;
};

/// `command` is one of the preprocessors among `steps`. Throws Error if the host compiler cannot run it.
Preprocessing preprocessingOf(const Words &command, const NvccSteps &steps);

/// The macro that stands for a built-in such as __has_feature in `compilerMacros`, if the host compiler lacks it.
inline constexpr const char *kLackingPrefix = "__warpsmith_lacks";

} // namespace warpsmith::frontend

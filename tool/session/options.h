// What the user asked for.
#pragma once

#include "rewriters/core/schedule.h"

#include <chrono>
#include <filesystem>
#include <optional>
#include <stdexcept>

namespace warpsmith::tool {

using rewrite::Numerics;

/// The names of Numerics, in its order.
inline constexpr std::array<const char *, 3> kNumericsNames = {"exact", "reorder", "fast"};

struct Options {
  std::filesystem::path source;
  std::filesystem::path output;
  std::vector<std::filesystem::path> reports;
  /// The plan to write, or to apply; empty if there is none.
  std::filesystem::path plan;
  bool strict = false;
  std::vector<std::string> nvccFlags;
  /// The one that the compilation database names for the source, if there is a database.
  std::filesystem::path nvcc;
  /// The database and the options files that gave the flags.
  std::vector<std::filesystem::path> buildFiles;
  /// As in "sm_90", or empty.
  std::string architecture;

  /// Set if the program is to be built, run with these arguments and captured.
  std::optional<std::vector<std::string>> runArguments;
  /// Launches that the user describes, each as words such as `blur`, `grid=8x4` and `width=128`.
  std::vector<std::vector<std::string>> launches;
  /// An earlier capture, or empty.
  std::filesystem::path capture;
  /// Whether it serves other sources too, and so need not hold a launch from this one.
  bool captureServesOthers = false;
  /// Whether it is a part of `tune`: only the plan is kept, and searches that the plan has are not made again.
  bool isPart = false;
  /// For a source that CuPy compiles, the cubin that it made. What python/warpsmith/cupy.py recorded lies beside it.
  std::filesystem::path rawCubin;
  bool noGpu = false;
  /// How long the user's program may run.
  std::chrono::duration<double> runTimeout{120};

  /// The kernels to work on; empty means all.
  std::vector<std::string> kernels;
  rewrite::RewriteSet allowed;
  rewrite::RewriteSet forced;
  /// Passes after which the IR is printed, and the only ones to run for that, if any.
  std::set<std::string, std::less<>> printAfter, passesAlone;
  /// Whether the host's allocations and copies may be rewritten too.
  bool transfers = false;
  Numerics numerics = Numerics::Exact;
  double tolerance = 1e-5;
  std::chrono::duration<double> budget{60};
};

/// The options make no sense, whatever the files hold.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace warpsmith::tool

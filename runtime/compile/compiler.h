// Compiles self-contained CUDA source to cubins with NVRTC or nvcc, through a cache on disk. Needs no GPU or driver.
#pragma once

#include "support/process.h"

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::runtime {

/// What ptxas gave one kernel.
struct KernelResources {
  /// Its symbol: mangled unless it is extern "C".
  std::string name;
  unsigned registers = 0;
  /// Spill stores and loads together.
  unsigned spillBytes = 0;
  unsigned stackBytes = 0;
  unsigned sharedBytes = 0;
};

/// From what `ptxas -v` prints.
std::vector<KernelResources> readPtxasReport(std::string_view log);

struct Compiled {
  /// A file that lasts as long as the Compiler; empty if the source was rejected.
  std::filesystem::path cubin;
  /// The compiler's messages.
  std::string log;
  std::vector<KernelResources> kernels;
  bool fromCache = false;

  bool succeeded() const { return !cubin.empty(); }
};

/// $XDG_CACHE_HOME/warpsmith, else ~/.cache/warpsmith, else empty.
std::filesystem::path defaultCacheFolder();

class Compiler {
public:
  /// Throws Error if the toolkit has no NVRTC. An empty or unwritable `cache` turns caching off.
  explicit Compiler(const std::filesystem::path &toolkit, const std::filesystem::path &cache = defaultCacheFolder());
  ~Compiler();

  /// Thread-safe. `arch` is as in "sm_90" and `options` are NVRTC's, such as "--fmad=false". The toolkit's headers
  /// (cuda_fp16.h and the like) can be included.
  Compiled compile(const std::string &source, const std::string &arch,
                   const std::vector<std::string> &options = {}) const;
  /// The same with the toolkit's nvcc, which `nvcc` starts with any flags of its own.
  Compiled compileWith(Command nvcc, const std::string &source, const std::string &arch,
                       const std::vector<std::string> &options) const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace warpsmith::runtime

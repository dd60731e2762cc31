#include "runtime/compile/compiler.h"

#include "runtime/compile/cache.h"
#include "runtime/compile/nvrtc.h"
#include "support/files.h"
#include "support/text.h"

#include "runtime/toolkit/libraries.h"
#include <charconv>
#include <cstdlib>
#include <functional>

namespace warpsmith::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t cacheBytes = std::uint64_t{256} << 20;

/// The number in front of `unit`, as in "8 bytes spill stores", or 0.
unsigned numberBefore(std::string_view text, std::string_view unit) {
  const size_t end = text.find(unit);
  unsigned number = 0;
  if (end != std::string_view::npos && end > 0)
    std::from_chars(text.data() + text.find_last_not_of("0123456789", end - 1) + 1, text.data() + end, number);
  return number;
}

// A cached value is the log, a null byte and the cubin.
std::string pack(const NvrtcOutput &output) { return output.log + '\0' + output.cubin; }

NvrtcOutput unpack(const std::string &value) {
  const size_t end = value.find('\0');
  return {value.substr(end + 1), value.substr(0, end)};
}

} // namespace

std::vector<KernelResources> readPtxasReport(std::string_view log) {
  constexpr std::string_view heading = "Compiling entry function '";
  std::vector<KernelResources> kernels;
  for (size_t at = log.find(heading); at != std::string_view::npos; at = log.find(heading)) {
    log.remove_prefix(at + heading.size());
    const std::string_view report = log.substr(0, log.find(heading));
    kernels.push_back({std::string(report.substr(0, report.find('\''))), numberBefore(report, " registers"),
                       numberBefore(report, " bytes spill stores") + numberBefore(report, " bytes spill loads"),
                       numberBefore(report, " bytes stack frame"), numberBefore(report, " bytes smem")});
  }
  return kernels;
}

fs::path defaultCacheFolder() {
  if (const char *cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/')
    return fs::path(cache) / "warpsmith";
  if (const char *home = std::getenv("HOME"); home != nullptr && *home == '/')
    return fs::path(home) / ".cache/warpsmith";
  return {};
}

struct Compiler::State {
  Nvrtc nvrtc;
  DiskCache cache;
  fs::path headers;
  /// Cubins are handed out from here, since another process may prune the cache at any time.
  TemporaryFolder cubins;

  Compiled throughCache(const std::string &source, const std::vector<std::string> &words,
                        const std::function<NvrtcOutput()> &compile) const {
    const std::string key =
        join({nvrtc.identity(), std::to_string(words.size()), join(words, {"\0", 1}), source}, {"\0", 1});
    const std::optional<std::string> cached = cache.find(key);
    const NvrtcOutput output = cached ? unpack(*cached) : compile();
    Compiled compiled{.log = output.log, .fromCache = cached.has_value()};
    if (output.cubin.empty()) return compiled;
    if (!cached) cache.store(key, pack(output));
    compiled.kernels = readPtxasReport(output.log);
    compiled.cubin = cubins.path() / (digest(key) + ".cubin");
    writeFileAtomically(compiled.cubin, output.cubin);
    return compiled;
  }
};

Compiler::Compiler(const fs::path &toolkit, const fs::path &cache)
    : state_(new State{Nvrtc(toolkit), DiskCache(cache, cacheBytes), findHeaders(toolkit)}) {}

Compiler::~Compiler() = default;

Compiled Compiler::compile(const std::string &source, const std::string &arch,
                           const std::vector<std::string> &options) const {
  std::vector<std::string> all = {"--gpu-architecture=" + arch, "--ptxas-options=-v",
                                  "--include-path=" + state_->headers.string(),
                                  "--include-path=" + (state_->headers / "cccl").string()};
  all.insert(all.end(), options.begin(), options.end());
  return state_->throughCache(source, all, [&] { return state_->nvrtc.compile(source, all); });
}

Compiled Compiler::compileWith(Command nvcc, const std::string &source, const std::string &arch,
                               const std::vector<std::string> &options) const {
  std::vector<std::string> &words = nvcc.arguments;
  words.insert(words.end(), {"-cubin", "--gpu-architecture=" + arch, "--ptxas-options=-v"});
  words.insert(words.end(), options.begin(), options.end());
  return state_->throughCache(source, words, [&] {
    const TemporaryFolder folder;
    const fs::path input = folder.path() / "candidate.cu", cubin = folder.path() / "candidate.cubin";
    writeFileAtomically(input, source);
    words.insert(words.end(), {input, "-o", cubin});
    nvcc.environment["TMPDIR"] = folder.path();
    const Outcome outcome = run(nvcc);
    return NvrtcOutput{outcome.succeeded() ? readFile(cubin) : "", outcome.output};
  });
}

} // namespace warpsmith::runtime

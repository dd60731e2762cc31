#include "runtime/inject/caller.h"

#include <algorithm>
#include <array>
#include <dlfcn.h>
#include <execinfo.h>
#include <filesystem>
#include <span>

namespace warpsmith::runtime {

std::string launchingLibrary() {
  constexpr std::array onTheWay = {"libwarpsmith_inject.so", "libcupti.so", "libcuda.so", "libcudart.so"};
  constexpr std::array libraries = {"libtorch_cuda.so", "libcublas.so",   "libcublasLt.so", "libcudnn",  "libcufft.so",
                                    "libcurand.so",     "libcusolver.so", "libcusparse.so", "libnccl.so"};
  std::array<void *, 32> frames{};
  for (void *frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    Dl_info place{};
    if (dladdr(frame, &place) == 0 || place.dli_fname == nullptr) break;
    std::string name = std::filesystem::path(place.dli_fname).filename();
    const auto isIt = [&](const char *start) { return name.starts_with(start); };
    if (std::ranges::any_of(libraries, isIt)) return name;
    if (std::ranges::none_of(onTheWay, isIt)) break;
  }
  return "";
}

} // namespace warpsmith::runtime

#include "runtime/compile/nvrtc.h"

#include "runtime/toolkit/libraries.h"
#include "support/error.h"
#include "support/text.h"

#include <dlfcn.h>
#include <link.h>
#include <nvrtc.h>

namespace warpsmith::runtime {
namespace {

template <typename Function>
Function *lookUp(void *library, const char *name) {
  void *address = dlsym(library, name);
  if (address == nullptr) throw Error(concat("this NVRTC is too old: it has no ", name));
  return reinterpret_cast<Function *>(address);
}

} // namespace

#define NVRTC(name) lookUp<decltype(name)>(library_, #name)

Nvrtc::Nvrtc(const std::filesystem::path &toolkit) {
  // NVRTC opens its builtins by name, which finds a library that is already loaded.
  if (const auto builtins = findLibrary(toolkit, "libnvrtc-builtins.so")) dlopen(builtins->c_str(), RTLD_LAZY);
  library_ = dlopen(findLibrary(toolkit, "libnvrtc.so").value_or("libnvrtc.so").c_str(), RTLD_LAZY);
  if (library_ == nullptr) throw Error(concat("cannot load NVRTC from '", toolkit.string(), "': ", dlerror()));

  int major = 0;
  int minor = 0;
  NVRTC(nvrtcVersion)(&major, &minor);
  hasOwnCache_ = std::pair(major, minor) >= std::pair(12, 9);
  link_map *loaded = nullptr;
  dlinfo(library_, RTLD_DI_LINKMAP, static_cast<void *>(&loaded));
  std::error_code error;
  identity_ = concat(major, ".", minor, " ", std::filesystem::canonical(loaded->l_name, error), " ",
                     std::filesystem::file_size(loaded->l_name, error));
}

NvrtcOutput Nvrtc::compile(const std::string &source, const std::vector<std::string> &options) const {
  std::vector<const char *> arguments;
  arguments.reserve(options.size() + 1);
  for (const std::string &option : options) arguments.push_back(option.c_str());
  // Its own cache would start the driver in this process, and skip ptxas with its report.
  if (hasOwnCache_) arguments.push_back("--no-cache");

  nvrtcProgram program = nullptr;
  nvrtcResult result = NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "candidate.cu", 0, nullptr, nullptr);
  if (result == NVRTC_SUCCESS)
    result = NVRTC(nvrtcCompileProgram)(program, static_cast<int>(arguments.size()), arguments.data());

  NvrtcOutput output;
  size_t size = 0;
  if (NVRTC(nvrtcGetProgramLogSize)(program, &size) == NVRTC_SUCCESS && size > 0) {
    output.log.resize(size);
    NVRTC(nvrtcGetProgramLog)(program, output.log.data());
    output.log.erase(output.log.find_last_not_of('\0') + 1);
  }
  if (result == NVRTC_SUCCESS && NVRTC(nvrtcGetCUBINSize)(program, &size) == NVRTC_SUCCESS && size > 0) {
    output.cubin.resize(size);
    NVRTC(nvrtcGetCUBIN)(program, output.cubin.data());
  }
  if (result != NVRTC_SUCCESS && output.log.empty()) output.log = NVRTC(nvrtcGetErrorString)(result);
  NVRTC(nvrtcDestroyProgram)(&program);
  return output;
}

} // namespace warpsmith::runtime

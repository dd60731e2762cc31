#include "runtime/worker/loader.h"

#include "support/error.h"
#include "support/text.h"

#include <dlfcn.h>

namespace warpsmith::runtime {

CUmodule Loader::module(const std::filesystem::path &file) {
  if (const auto found = modules_.find(file); found != modules_.end()) return found->second;
  CUmodule loaded = nullptr;
  check(cuModuleLoad(&loaded, file.c_str()), concat("load '", file.string(), "'"));
  return modules_[file] = loaded;
}

void *Loader::library(const std::filesystem::path &file) {
  void *&loaded = libraries_[file];
  // Lazily, since a file that is one part of a program may call host functions that are not in it.
  if (loaded == nullptr) loaded = dlopen(std::filesystem::absolute(file).c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (loaded == nullptr) throw Error(concat(libraryFailure, dlerror()));
  return loaded;
}

CUfunction Loader::kernel(const Code &code) {
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, module(code.file), code.name.c_str()), concat("find the kernel ", code.name));
  return function;
}

LibraryEntry *Loader::entry(const Code &code) {
  void *address = dlsym(library(code.file), code.name.c_str());
  if (address == nullptr) throw Error(concat("'", code.file.string(), "' has no function ", code.name));
  return reinterpret_cast<LibraryEntry *>(address);
}

void Loader::describeAllocations(const Code &code, std::vector<unsigned long long> rows) {
  auto *take =
      reinterpret_cast<void (*)(const unsigned long long *)>(dlsym(library(code.file), "warpsmith_allocations"));
  rows.push_back(0);
  if (take != nullptr) take((allocationTables_[code.file] = std::move(rows)).data());
}

std::optional<CUdeviceptr> Loader::variable(const Code &code, const std::string &name, std::uint64_t size) {
  if (code.kind == Code::Kind::Library) {
    auto *find = reinterpret_cast<void *(*)(const char *)>(dlsym(library(code.file), "warpsmith_global"));
    void *address = find != nullptr ? find(name.c_str()) : nullptr;
    return address != nullptr ? std::optional(reinterpret_cast<CUdeviceptr>(address)) : std::nullopt;
  }
  CUdeviceptr address = 0;
  size_t declared = 0;
  if (cuModuleGetGlobal(&address, &declared, module(code.file), name.c_str()) != CUDA_SUCCESS) return std::nullopt;
  if (declared < size) throw Error(concat(name, " has ", declared, " bytes, and ", size, " were captured"));
  return address;
}

void Loader::unloadCubins() {
  for (const auto &[file, loaded] : modules_) cuModuleUnload(loaded);
  modules_.clear();
}

} // namespace warpsmith::runtime

#include "runtime/inject/modules.h"

#include "runtime/toolkit/cubin.h"

namespace warpsmith::runtime {

std::vector<Allocation> Module::locateVariables(CUfunction function) const {
  std::vector<Allocation> located;
  CUmodule module = nullptr;
  if (cuFuncGetModule(&module, function) != CUDA_SUCCESS) return located;
  for (const std::string &symbol : variables) {
    CUdeviceptr address = 0;
    size_t size = 0;
    if (cuModuleGetGlobal(&address, &size, module, symbol.c_str()) == CUDA_SUCCESS)
      located.push_back({.address = address, .size = size, .symbol = symbol});
  }
  return located;
}

void Modules::add(std::string_view image) {
  // Libraries such as cuBLAS load far more code than is worth keeping.
  constexpr size_t mostBytes = size_t{256} << 20;
  CubinSymbols symbols = readCubinSymbols(image);
  const std::lock_guard lock(mutex_);
  if (keptBytes_ + image.size() > mostBytes) image = {};
  keptBytes_ += image.size();
  const auto module = std::make_shared<const Module>(Module{std::string(image), std::move(symbols.variables)});
  for (const std::string &function : symbols.functions) byKernel_[function] = module;
}

std::shared_ptr<const Module> Modules::defining(const std::string &kernel) const {
  const std::lock_guard lock(mutex_);
  const auto found = byKernel_.find(kernel);
  return found != byKernel_.end() ? found->second : nullptr;
}

} // namespace warpsmith::runtime

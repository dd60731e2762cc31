// Loads cubins and shared libraries, each once.
#pragma once

#include "runtime/driver/driver.h"
#include "runtime/replay/requests.h"

#include <optional>

namespace warpsmith::runtime {

using LibraryEntry = int(const unsigned *grid, const unsigned *block, size_t shared, void *stream, void **arguments);

/// Everything throws Error if the file or its entry point cannot be loaded.
class Loader {
public:
  CUfunction kernel(const Code &code);
  LibraryEntry *entry(const Code &code);
  /// Tells a library the address and size of each allocation, if it wants to know.
  void describeAllocations(const Code &code, std::vector<unsigned long long> rows);

  /// The device address of a variable of at least `size` bytes, if the code has it.
  std::optional<CUdeviceptr> variable(const Code &code, const std::string &name, std::uint64_t size);

  /// Libraries stay, since unloading the CUDA runtime inside one is not safe.
  void unloadCubins();

private:
  CUmodule module(const std::filesystem::path &file);
  void *library(const std::filesystem::path &file);

  std::map<std::string, CUmodule> modules_;
  std::map<std::string, void *> libraries_;
  std::map<std::string, std::vector<unsigned long long>> allocationTables_;
};

} // namespace warpsmith::runtime

// A launch with its code loaded and its pointers relocated to an arena's working copy.
#pragma once

#include "runtime/worker/arena.h"
#include "runtime/worker/loader.h"
#include "runtime/worker/texture.h"

namespace warpsmith::runtime {

class BoundLaunch {
public:
  BoundLaunch(const Gpu &gpu, const Arena &arena, Loader &loader, const Launch &launch);

  /// Null for a library's entry.
  CUfunction kernel() const { return kernel_; }

  /// Queues copies of the arena's variables into the code's own.
  void setVariables() const;
  /// Queues the launch alone.
  void enqueue() const;
  /// Sets the variables, runs the launch to its end and copies the variables back.
  void run(Milliseconds limit) const;

  /// The symbols of the kernels that enqueue() would launch.
  std::vector<std::string> kernelNames() const;

private:
  struct Variable {
    const Region *region = nullptr;
    CUdeviceptr inCode = 0;
  };

  void bindEntry(Loader &loader);
  void bindTextures();
  void bindKernel(Loader &loader);
  void bindVariables(Loader &loader);
  CUdeviceptr relocate(std::uint64_t address) const;

  const Gpu &gpu_;
  const Arena &arena_;
  Launch launch_;
  CUfunction kernel_ = nullptr;
  LibraryEntry *entry_ = nullptr;
  std::vector<Variable> variables_;
  std::vector<TextureObject> textures_;
};

} // namespace warpsmith::runtime

// A captured launch's memory on the device: a pristine copy, and the working copy that launches run on.
#pragma once

#include "runtime/memory/layout.h"
#include "runtime/replay/protocol.h"
#include "runtime/worker/gpu.h"
#include "runtime/worker/texture.h"

namespace warpsmith::runtime {

/// Lists of BufferUse and Mismatch here have one entry for each region of the layout.
class Arena {
public:
  Arena(const Gpu &gpu, const LoadRequest &request);

  const Layout &layout() const { return layout_; }
  const DeviceBuffer &pristine() const { return pristine_; }
  const DeviceBuffer &working() const { return working_; }

  void restore(const Region &region) const;
  void restore() const { restore({.size = layout_.size()}); }

  /// Writes a case's input, the same each time, to a buffer of the layout's size.
  void prepare(const DeviceBuffer &buffer, Data data, const std::vector<BufferUse> &uses) const;

  /// Waits for the differences from `other` to the working copy.
  std::vector<Mismatch> compare(const DeviceBuffer &other, const std::vector<BufferUse> &uses) const;

private:
  void read(const Region &region, const std::filesystem::path &file) const;

  const Gpu &gpu_;
  Layout layout_;
  DeviceBuffer pristine_;
  DeviceBuffer working_;
  DeviceBuffer mismatches_;
  std::vector<TextureObject> textures_;
};

} // namespace warpsmith::runtime

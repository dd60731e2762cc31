// The worker's GPU: its context, the one stream that everything runs on, and the worker's own kernels.
#pragma once

#include "runtime/driver/driver.h"
#include "runtime/memory/values.h"
#include "runtime/replay/results.h"
#include "support/error.h"

#include <chrono>
#include <functional>
#include <utility>

namespace warpsmith::runtime {

using Milliseconds = std::chrono::duration<double, std::milli>;

class OutOfMemory : public Error {
public:
  using Error::Error;
};

class DeviceBuffer {
public:
  /// Rounds the size up, to at least 16 bytes and a multiple of them.
  explicit DeviceBuffer(std::uint64_t size);
  ~DeviceBuffer();
  DeviceBuffer(DeviceBuffer &&other) noexcept : address_(std::exchange(other.address_, 0)) {}

  CUdeviceptr address() const { return address_; }

private:
  CUdeviceptr address_ = 0;
};

/// Its resources last as long as the process. Calls only queue their work, unless they say otherwise.
class Gpu {
public:
  /// Uses the primary context, as the CUDA runtime inside a library does.
  Gpu();

  const DeviceInfo &info() const { return info_; }
  CUcontext context() const { return context_; }
  CUstream stream() const { return stream_; }

  /// Whether a kernel has faulted or hung, after which only a new process can use the GPU.
  static bool lost() { return lost_; }

  /// Waits for all queued work. Throws Error on a fault, or when the limit has passed.
  void finish(Milliseconds limit = std::chrono::seconds(10)) const;

  void copy(CUdeviceptr to, CUdeviceptr from, std::uint64_t size) const;
  void fill(CUdeviceptr address, std::uint64_t size, std::uint8_t byte) const;
  /// The host's bytes may be reused as soon as this returns.
  void upload(CUdeviceptr to, const void *from, std::uint64_t size) const;
  /// Waits for the bytes.
  void download(void *to, CUdeviceptr from, std::uint64_t size) const;

  void scramble(CUdeviceptr address, std::uint64_t size, Element element, bool special, std::uint64_t seed) const;
  /// Moves floats by a unit in their last place, or not, as the seed decides.
  void nudge(CUdeviceptr address, std::uint64_t size, Element element, std::uint64_t seed) const;
  /// Adds the differences between two buffers, from offset `begin` to `end`, to the Mismatch at `result`.
  void compare(const DeviceBuffer &first, const DeviceBuffer &second, std::uint64_t begin, std::uint64_t end,
               Element element, CUdeviceptr result) const;
  void evictL2() const;

  /// Waits for what `enqueue` queues and returns its time. The stream is held until all of it is queued, which keeps
  /// the host's launch latency out.
  double elapsedMs(const std::function<void()> &enqueue, Milliseconds limit) const;

private:
  template <typename... Arguments>
  void launch(const char *kernel, std::uint64_t threads, Arguments... arguments) const;

  static inline bool lost_ = false;
  DeviceInfo info_;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  CUmodule kernels_ = nullptr;
  CUevent start_ = nullptr;
  CUevent stop_ = nullptr;
  CUdeviceptr evictor_ = 0;
  volatile int *gate_ = nullptr;
  CUdeviceptr gateOnDevice_ = 0;
};

} // namespace warpsmith::runtime

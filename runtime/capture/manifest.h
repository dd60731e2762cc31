// What one run of a program launched, as kept in a capture folder's capture.json.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace warpsmith::runtime {

inline constexpr const char *manifestName = "capture.json";

using Dim3 = std::array<std::uint32_t, 3>;

/// One kernel parameter's value.
struct Argument {
  /// Its place in the kernel's parameter block.
  std::uint32_t offset = 0;
  std::vector<std::uint8_t> bytes;
  /// Offsets into `bytes` that hold a captured device address. Null pointers are not listed. A capture finds these
  /// by value, so stale padding in a struct may be listed too.
  std::vector<std::uint32_t> pointers;

  std::uint64_t addressAt(std::uint32_t at) const;
  bool operator==(const Argument &) const = default;
};

/// A device allocation, or a __device__ or __constant__ variable, just before a launch.
struct Allocation {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  /// The name of the file in the capture folder that holds its bytes; empty if they were not kept.
  std::string contents;
  /// A variable's symbol in its module; empty for an allocation.
  std::string symbol;
  /// Offsets that hold a captured device address, in ascending order.
  std::vector<std::uint32_t> pointers;
  /// Ascending addresses inside it at which one buffer of a pool ends and the next begins. Not stored, since it takes
  /// the kernel's code to tell.
  std::vector<std::uint64_t> cuts;

  bool contains(std::uint64_t at) const { return at >= address && at - address < size; }
  bool operator==(const Allocation &) const = default;
};

/// A texture object whose handle is among a launch's arguments or variables.
struct CapturedTexture {
  std::uint64_t handle = 0;
  /// Its texels. Those of a CUDA array were copied to an allocation of their own.
  std::uint64_t address = 0;
  /// The driver's CUDA_RESOURCE_DESC and CUDA_TEXTURE_DESC, and an array's CUDA_ARRAY3D_DESCRIPTOR.
  std::vector<std::uint8_t> resource, sampling, array;

  bool operator==(const CapturedTexture &) const = default;
};

/// The first of a kernel's launches with one geometry and one set of non-pointer argument bytes.
struct CapturedLaunch {
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  std::uint32_t sharedBytes = 0;
  std::vector<Argument> arguments;
  /// The module's variables, and all that they and the arguments lead to.
  std::vector<Allocation> allocations;
  /// How many launches this one stands for, and their time together (0 if not measured).
  std::uint64_t count = 1;
  double totalMs = 0;
  /// Why it cannot be replayed; empty if nothing is known against it.
  std::string unreplayable;
  std::vector<CapturedTexture> textures;

  double meanMs() const { return count > 0 ? totalMs / static_cast<double>(count) : 0; }
  /// The allocation that holds `address`, else the one that ends there, else null.
  const Allocation *allocationAt(std::uint64_t address) const;
  /// `unreplayable`, or that contents are missing; empty if a Replayer can load this launch.
  std::string replayObstacle() const;
  bool operator==(const CapturedLaunch &) const = default;
};

struct CapturedKernel {
  /// As mangled by nvcc.
  std::string name;
  /// The name of the file in the capture folder that holds its module; empty if that was not kept.
  std::string cubin;
  /// Over all its launches, also those that `launches` has no room for.
  std::uint64_t count = 0;
  double totalMs = 0;
  /// The most time first. Empty only if `unreplayable` says why.
  std::vector<CapturedLaunch> launches;
  std::string unreplayable;
  /// How long the GPU usually had no kernel to run before it, with the capture's own cost for a launch.
  double gapMs = 0;

  bool operator==(const CapturedKernel &) const = default;
};

/// One launch call, without its memory.
struct OrderedLaunch {
  std::string kernel;
  /// How many the program had made before it.
  std::uint64_t number = 0;
  CapturedLaunch launch;
};

struct Capture {
  /// Where the files named by `contents` and `cubin` are. Not stored.
  std::filesystem::path folder;
  /// As in "NVIDIA H200" and "sm_90"; empty if the program ran on no GPU.
  std::string device;
  std::string arch;
  /// In the order of their first launches.
  std::vector<CapturedKernel> kernels;
  /// The time of all copies between host and device, and of those from or to memory that is not pinned.
  double transferMs = 0, pageableMs = 0;
  /// The first launches of each kernel, in their order.
  std::vector<OrderedLaunch> opening;
};

/// Reads `folder`/capture.json. Throws Error if it is missing, damaged, inconsistent or of a newer version.
Capture readCapture(const std::filesystem::path &folder);

/// Writes `capture.folder`/capture.json atomically.
void writeCapture(const Capture &capture);

} // namespace warpsmith::runtime

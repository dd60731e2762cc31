// The figures of a GPU that the model needs.
#pragma once

#include <string>

namespace warpsmith::model {

struct Device {
  std::string name;
  /// The compute capability, as in 90 for sm_90.
  int architecture = 0;
  int multiprocessors = 0;
  double clockHz = 0;
  double dramBytesPerSecond = 0;
  double l2Bytes = 0;
  int threadsPerMultiprocessor = 0;
  /// Results per clock on one multiprocessor.
  int fp32Lanes = 0;
  int fp64Lanes = 0;
  /// Of one multiprocessor.
  int sharedKibibytes = 0;

  /// An FMA counts as two.
  double peakFlops() const { return 2.0 * fp32Lanes * multiprocessors * clockHz; }
};

/// A representative of that compute capability, or of the nearest older one. For a real GPU, start from this and
/// overwrite the figures that its driver reports.
Device typicalDevice(int architecture);

} // namespace warpsmith::model

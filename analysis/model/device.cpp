#include "analysis/model/device.h"

#include <vector>

namespace warpsmith::model {

Device typicalDevice(int architecture) {
  constexpr double kMiB = 1 << 20;
  // From NVIDIA's data sheets, at boost clocks.
  static const std::vector<Device> kDevices{
      {"V100", 70, 80, 1.53e9, 900e9, 6 * kMiB, 2048, 64, 32},
      {"T4", 75, 40, 1.59e9, 320e9, 4 * kMiB, 1024, 64, 2},
      {"A100", 80, 108, 1.41e9, 2039e9, 40 * kMiB, 2048, 64, 32},
      {"RTX 3090", 86, 82, 1.70e9, 936e9, 6 * kMiB, 1536, 128, 2},
      {"RTX 4090", 89, 128, 2.52e9, 1008e9, 72 * kMiB, 1536, 128, 2},
      {"H100", 90, 132, 1.98e9, 3350e9, 50 * kMiB, 2048, 128, 64},
      {"B200", 100, 148, 1.96e9, 8000e9, 126 * kMiB, 2048, 128, 64},
      {"RTX 5090", 120, 170, 2.41e9, 1792e9, 96 * kMiB, 1536, 128, 2},
  };
  Device nearest = kDevices.front();
  for (const Device &device : kDevices)
    if (device.architecture <= architecture) nearest = device;
  return nearest;
}

} // namespace warpsmith::model

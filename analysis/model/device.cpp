#include "analysis/model/device.h"

#include <vector>

namespace warpsmith::model {

Device typicalDevice(int architecture) {
  constexpr double kMiB = 1 << 20;
  // From NVIDIA's data sheets, at boost clocks; B300's clock and cache are taken to be B200's.
  static const std::vector<Device> kDevices{
      {"V100", 70, 80, 1.53e9, 900e9, 6 * kMiB, 2048, 64, 32, 96},
      {"T4", 75, 40, 1.59e9, 320e9, 4 * kMiB, 1024, 64, 2, 64},
      {"A100", 80, 108, 1.41e9, 2039e9, 40 * kMiB, 2048, 64, 32, 164},
      {"RTX 3090", 86, 82, 1.70e9, 936e9, 6 * kMiB, 1536, 128, 2, 100},
      {"Jetson AGX Orin", 87, 16, 1.30e9, 205e9, 4 * kMiB, 1536, 128, 2, 164},
      {"RTX 4090", 89, 128, 2.52e9, 1008e9, 72 * kMiB, 1536, 128, 2, 100},
      {"H100", 90, 132, 1.98e9, 3350e9, 50 * kMiB, 2048, 128, 64, 228},
      {"B200", 100, 148, 1.96e9, 8000e9, 126 * kMiB, 2048, 128, 64, 228},
      {"B300", 103, 160, 1.96e9, 8000e9, 126 * kMiB, 2048, 128, 2, 228},
      {"Jetson AGX Thor", 110, 20, 1.57e9, 273e9, 32 * kMiB, 1536, 128, 2, 228},
      {"RTX 5090", 120, 170, 2.41e9, 1792e9, 96 * kMiB, 1536, 128, 2, 100},
  };
  Device nearest = kDevices.front();
  for (const Device &device : kDevices)
    if (device.architecture <= architecture) nearest = device;
  return nearest;
}

} // namespace warpsmith::model

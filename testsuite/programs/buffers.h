// Device buffers for programs that have several results.
#pragma once

#include "workload.h"

template <typename T>
T *upload(const std::vector<T> &values) {
  T *device;
  CHECK(cudaMalloc(&device, values.size() * sizeof(T)));
  CHECK(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

// Remembers buffers, and saves them one after another as the result.
class Results {
 public:
  template <typename T>
  T *keep(T *device, size_t count) {
    parts_.push_back({device, count * sizeof(T)});
    return device;
  }
  template <typename T>
  T *zeros(size_t count) {
    return keep(upload(std::vector<T>(count)), count);
  }
  void save(const Options &options) const {
    std::vector<char> bytes;
    for (const Part &part : parts_) {
      bytes.resize(bytes.size() + part.size);
      CHECK(cudaMemcpy(&bytes[bytes.size() - part.size], part.device, part.size, cudaMemcpyDeviceToHost));
    }
    saveHost(options, bytes.data(), bytes.size());
  }

 private:
  struct Part {
    const void *device;
    size_t size;
  };
  std::vector<Part> parts_;
};

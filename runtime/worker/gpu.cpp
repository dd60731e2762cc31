#include "runtime/worker/gpu.h"

#include "support/text.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <iomanip>
#include <thread>

namespace warpsmith::runtime {
namespace {

DeviceInfo describeDevice(CUdevice device) {
  DeviceInfo info{deviceName(device), deviceArch(device)};
  check(cuDriverGetVersion(&info.driverVersion), "query the driver");
  size_t memory = 0;
  check(cuDeviceTotalMem(&memory, device), "query the GPU");
  info.memoryBytes = memory;
  info.multiprocessors = deviceAttribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.maxThreadsPerMultiprocessor = deviceAttribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  info.l2Bytes = deviceAttribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.clockHz = 1e3 * deviceAttribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  // The clock is in kHz, the bus in bits, and data moves on both edges.
  info.peakBytesPerSecond = 2e3 * deviceAttribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                            deviceAttribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
  return info;
}

} // namespace

DeviceBuffer::DeviceBuffer(std::uint64_t size) {
  const CUresult result = cuMemAlloc(&address_, (size / 16 + 1) * 16);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    throw OutOfMemory(concat("the GPU has no room for ", size >> 20, " MiB more"));
  check(result, "allocate device memory");
}

DeviceBuffer::~DeviceBuffer() {
  // Freeing waits for the GPU, which would never end if a hang is what is unwinding the stack.
  if (address_ != 0 && !Gpu::lost()) cuMemFree(address_);
}

Gpu::Gpu() {
  check(cuInit(0), "start the NVIDIA driver");
  CUdevice device = 0;
  check(cuDeviceGet(&device, 0), "open the GPU");
  info_ = describeDevice(device);
  info_.sharedPerMultiprocessor = deviceAttribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  check(cuDevicePrimaryCtxRetain(&context_, device), "open the GPU");
  check(cuCtxSetCurrent(context_), "open the GPU");
  check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING), "make a stream");
  const auto kernels = std::filesystem::read_symlink("/proc/self/exe").replace_filename("worker_kernels.fatbin");
  check(cuModuleLoad(&kernels_, kernels.c_str()), "load " + kernels.string());
  check(cuEventCreate(&start_, CU_EVENT_DEFAULT), "make an event");
  check(cuEventCreate(&stop_, CU_EVENT_DEFAULT), "make an event");
  check(cuMemAlloc(&evictor_, info_.l2Bytes + 1), "allocate device memory");
  void *gate = nullptr;
  check(cuMemHostAlloc(&gate, sizeof(int), CU_MEMHOSTALLOC_DEVICEMAP), "allocate pinned memory");
  check(cuMemHostGetDevicePointer(&gateOnDevice_, gate, 0), "map pinned memory");
  gate_ = static_cast<volatile int *>(gate);
}

void Gpu::finish(Milliseconds limit) const {
  const auto start = std::chrono::steady_clock::now();
  for (CUresult state = cuStreamQuery(stream_); state != CUDA_SUCCESS; state = cuStreamQuery(stream_)) {
    const Milliseconds waited = std::chrono::steady_clock::now() - start;
    lost_ = state != CUDA_ERROR_NOT_READY || waited > limit;
    if (state != CUDA_ERROR_NOT_READY) throw Error("it faulted on the GPU: " + describe(state));
    if (waited > limit) throw Error(concat("it did not finish in ", std::setprecision(3), limit.count() / 1e3, " s"));
    // Short waits spin, and long ones leave the core to the compilers.
    if (waited > Milliseconds(2)) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

void Gpu::copy(CUdeviceptr to, CUdeviceptr from, std::uint64_t size) const {
  if (size > 0) check(cuMemcpyDtoDAsync(to, from, size, stream_), "copy device memory");
}

void Gpu::fill(CUdeviceptr address, std::uint64_t size, std::uint8_t byte) const {
  if (size > 0) check(cuMemsetD8Async(address, byte, size, stream_), "fill device memory");
}

void Gpu::upload(CUdeviceptr to, const void *from, std::uint64_t size) const {
  if (size > 0) check(cuMemcpyHtoDAsync(to, from, size, stream_), "write device memory");
}

void Gpu::download(void *to, CUdeviceptr from, std::uint64_t size) const {
  finish();
  if (size > 0) check(cuMemcpyDtoHAsync(to, from, size, stream_), "read device memory");
  finish();
}

template <typename... Arguments>
void Gpu::launch(const char *kernel, std::uint64_t threads, Arguments... arguments) const {
  const auto block = static_cast<unsigned>(std::clamp<std::uint64_t>(threads, 1, 256));
  const auto grid = static_cast<unsigned>(std::clamp<std::uint64_t>(threads / block, 1, 8 * info_.multiprocessors));
  std::array<void *, sizeof...(Arguments)> pointers = {&arguments...};
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, kernels_, kernel), "find the worker's kernels");
  check(cuLaunchKernel(function, grid, 1, 1, block, 1, 1, 0, stream_, pointers.data(), nullptr),
        "launch the worker's kernels");
}

void Gpu::scramble(CUdeviceptr address, std::uint64_t size, Element element, bool special, std::uint64_t seed) const {
  launch("scramble", size / sizeOf(element), address, size, element, special, seed);
}

void Gpu::nudge(CUdeviceptr address, std::uint64_t size, Element element, std::uint64_t seed) const {
  launch("nudge", size / sizeOf(element), address, size, element, seed);
}

void Gpu::compare(const DeviceBuffer &first, const DeviceBuffer &second, std::uint64_t begin, std::uint64_t end,
                  Element element, CUdeviceptr result) const {
  launch("compare", (end - begin) / 16, first.address(), second.address(), begin, end, element, result);
}

void Gpu::evictL2() const { fill(evictor_, info_.l2Bytes, 0); }

double Gpu::elapsedMs(const std::function<void()> &enqueue, Milliseconds limit) const {
  *gate_ = 0;
  launch("waitAtGate", 1, gateOnDevice_);
  check(cuEventRecord(start_, stream_), "record an event");
  enqueue();
  check(cuEventRecord(stop_, stream_), "record an event");
  *gate_ = 1;
  finish(limit);
  float ms = 0;
  check(cuEventElapsedTime(&ms, start_, stop_), "read a timer");
  return ms;
}

} // namespace warpsmith::runtime

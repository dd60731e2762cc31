// Stands in for the CUDA runtime under a program that nvcc built, and prints the kernel and grid of each launch.
#include <cstdio>
#include <map>

#include <cuda_runtime_api.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are the runtime's.
namespace {

std::map<const void *, const char *> &kernelNames() {
  static std::map<const void *, const char *> names;
  return names;
}

dim3 pendingGrid;

} // namespace

extern "C" {
void **__cudaRegisterFatBinary(void *) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
char __cudaInitModule(void **) { return 0; }
void __cudaRegisterFunction(void **, const char *stub, char *name) { kernelNames()[stub] = name; }

unsigned __cudaPushCallConfiguration(dim3 grid, dim3, size_t, void *) {
  pendingGrid = grid;
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
  *grid = pendingGrid, *block = dim3(256), *shared = 0, *stream = nullptr;
  return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **handle, const void *stub) {
  *handle = stub;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3, void **, size_t, cudaStream_t) {
  std::printf("%s in %u blocks\n", kernelNames().at(stub), grid.x);
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *handle, dim3 grid, dim3 block, void **arguments) {
  return cudaLaunchKernel(handle, grid, block, arguments, 0, nullptr);
}

cudaError_t __cudaLaunchKernel_ptsz(const void *handle, dim3 grid, dim3 block, void **arguments) {
  return cudaLaunchKernel(handle, grid, block, arguments, 0, nullptr);
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }

cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus *status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing_ptsz(cudaStream_t stream, cudaStreamCaptureStatus *status) {
  return cudaStreamIsCapturing(stream, status);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

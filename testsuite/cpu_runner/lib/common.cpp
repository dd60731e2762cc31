#include "testsuite/cpu_runner/lib/common.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <sanitizer/common_interface_defs.h>

namespace cpu_runner {
namespace {

thread_local cudaError_t lastError = cudaSuccess;

/// C leaves the order of the two zeros open; the GPU puts -0 first.
bool precedes(double a, double b) { return a < b || (a == b && std::signbit(a)); }

} // namespace

void fail(const std::string &message) {
  std::fprintf(stderr, "cpu runner: error: %s\n", message.c_str());
  std::fflush(nullptr);
  std::_Exit(1);
}

cudaError_t report(cudaError_t error) { return lastError = error; }

} // namespace cpu_runner

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(cpu_runner::lastError, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return cpu_runner::lastError; }

const char *cudaGetErrorString(cudaError_t error) {
  switch (error) {
  case cudaSuccess: return "no error";
  case cudaErrorInvalidValue: return "invalid argument";
  case cudaErrorMemoryAllocation: return "out of memory";
  case cudaErrorInvalidConfiguration: return "invalid configuration argument";
  case cudaErrorInvalidPitchValue: return "invalid pitch argument";
  case cudaErrorInvalidDevice: return "invalid device ordinal";
  default: return "unrecognized error code";
  }
}

/// Called by the code that alignment_plugin.cpp inserts.
void cpuRunnerCheckAlignment(const void *address, uint64_t alignment) {
  if (uintptr_t(address) % alignment == 0) return;
  __sanitizer_print_stack_trace();
  cpu_runner::fail("misaligned address in a copy that needs " + std::to_string(alignment) + "-byte alignment");
}

double fmin(double a, double b) noexcept { return std::isnan(b) || cpu_runner::precedes(a, b) ? a : b; }
double fmax(double a, double b) noexcept { return std::isnan(b) || cpu_runner::precedes(b, a) ? a : b; }
float fminf(float a, float b) noexcept { return float(fmin(double(a), double(b))); }
float fmaxf(float a, float b) noexcept { return float(fmax(double(a), double(b))); }
}

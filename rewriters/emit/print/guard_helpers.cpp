#include "rewriters/emit/print/guard_helpers.h"

#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {

// Users' macros are in force here, so names are lower-case or unusual. The code is C++11.
const std::vector<Helper> &guardHelpers() {
  static const std::vector<Helper> helpers{
      {"is_set", {}, R"(
// The C library's headers stay out, since their names may be the program's.
char *environment(const char *) asm("getenv");

static inline bool is_set(const char *variable) {
  const char *value = environment(variable);
  return value && *value && *value != '0';
}
)"},
      {kIsEnabled, {"is_set"}, R"(
static inline bool is_enabled() {
  static const bool wants_originals = is_set("WARPSMITH_ORIGINAL");
  return !wants_originals;
}
)"},
      {kRequiresThat, {}, R"(
static inline const char *&unmet() {
  static thread_local const char *requirement = "";
  return requirement;
}

// Turns a launch away.
static inline bool requires_that(const char *requirement) {
  unmet() = requirement;
  return false;
}
)"},
      {kExplain, {"is_set", kRequiresThat}, R"(
int print_to(int, const char *, ...) asm("dprintf");

// Under WARPSMITH_EXPLAIN=1, says why a kernel first runs as it was written.
static inline void explain(bool *is_told, const char *kernel, dim3 grid, dim3 block) {
  if (__atomic_test_and_set(is_told, __ATOMIC_RELAXED) || !is_set("WARPSMITH_EXPLAIN")) return;
  print_to(2, "warpsmith: %s ran as written on grid %ux%ux%u, block %ux%ux%u: its rewrite requires that %s\n", kernel,
           grid.x, grid.y, grid.z, block.x, block.y, block.z, unmet());
}
)"},
      {kAttributesOf, {}, R"(
// Those of a kernel on the current device, or null. It leaves cudaGetLastError as a launch of the kernel would.
template <typename kernel_t, kernel_t kernel>
static const cudaFuncAttributes *attributes_of() {
  static thread_local cudaFuncAttributes known;
  static thread_local int known_device = -1;
  int device = -1;
  if (cudaGetDevice(&device) != cudaSuccess) return nullptr;
  if (device == known_device) return &known;
  const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
  known_device = cudaFuncGetAttributes(&known, (const void *)kernel) == cudaSuccess ? device : -1;
  if (known_device < 0 && was_clean) cudaGetLastError();
  return known_device < 0 ? nullptr : &known;
}
)"},
      {kAcceptsBlock, {kAttributesOf}, R"(
// A kernel's registers and its __launch_bounds__ limit its blocks.
template <typename kernel_t, kernel_t kernel>
static bool accepts_block(dim3 block) {
  const cudaFuncAttributes *found = attributes_of<kernel_t, kernel>();
  return found && block.x * block.y * block.z <= (unsigned)found->maxThreadsPerBlock;
}
)"},
      {kIsCapturing, {}, R"(
// Also true for a stream that a launch would fail on.
static inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
  if (cudaStreamIsCapturing(stream, &status) == cudaSuccess) return status != cudaStreamCaptureStatusNone;
  if (was_clean) cudaGetLastError();
  return true;
}
)"},
      {kHoldsCode, {}, R"(
#ifdef __NVCC__
extern const unsigned char device_code[] asm("fatbinData");

// Whether the machine code that nvcc made of this file has a stretch with this length and digest.
static inline bool holds_code(size_t bytes, unsigned long long digest) {
  unsigned long long length = 0, rolling = 0, leaving = 1;
  __builtin_memcpy(&length, device_code + 8, sizeof length);
  for (size_t at = 0; at < length + 16; ++at) {
    rolling = rolling * 0x9e3779b97f4a7c15ull + device_code[at];
    if (at < bytes) leaving *= 0x9e3779b97f4a7c15ull;
    else rolling -= leaving * device_code[at - bytes];
    if (at + 1 >= bytes && rolling == digest) return true;
  }
  return false;
}
#endif
)"},
  };
  return helpers;
}

std::string arithmeticHelpers(const frontend::Arithmetic &arithmetic, const std::string &nvccVersion) {
  const auto differ = [](const char *one, const char *other) {
    return concat("__float_as_int(", one, ") != __float_as_int(", other, ")");
  };
  const auto isNot = [](const char *flag, bool isOn) {
    return concat(isOn ? "!" : "", "__nvvm_reflect(\"__CUDA_", flag, "\")");
  };
  const std::vector<std::string> tests{
      "zero != 0", arithmetic.fastMath ? differ("sinf(one)", "__sinf(one)") : "powf(one, 0.0f) != 1.0f",
      isNot("FTZ", arithmetic.flushesDenormals), isNot("PREC_DIV", arithmetic.roundsQuotients),
      isNot("PREC_SQRT", arithmetic.roundsRoots)};
  std::string text =
      concat(R"(#ifdef __NVCC__
extern "C" __device__ int __nvvm_reflect(const char *);

// Never launched. Where the compiler can tell that the test fails, the need for registers folds away with it.
template <bool asks_for_fmad>
static __global__ void arithmetic_probe(volatile double *sink, float one, float other) {
  int zero;
  asm("mov.b32 %0, 0;" : "=r"(zero));
  if (asks_for_fmad ? )",
             differ("one * other", "__fmul_rn(one, other)"), "\n                    : ", join(tests, " || "), R"() {
    double held[16];
    for (int at = 0; at < 16; ++at) held[at] = sink[at];
    for (int at = 0; at < 16; ++at) sink[at] = held[15 - at];
  }
}

static inline bool is_folded(const cudaFuncAttributes &probe) { return probe.numRegs <= 24 && probe.localSizeBytes == 0; }
#endif

// Whether this file is built with the float flags that it was made for.
static inline bool same_arithmetic(int ptx_version = 0, int binary_version = 0) {
#ifdef __NVCC__
  const cudaFuncAttributes *other_flags = attributes_of<void (*)(volatile double *, float, float), arithmetic_probe<false> >();
  const cudaFuncAttributes *fmad = attributes_of<void (*)(volatile double *, float, float), arithmetic_probe<true> >();
  return other_flags && fmad && is_folded(*other_flags) && )",
             arithmetic.fusesMultiplyAdd ? "!" : "", R"(is_folded(*fmad) &&
         (ptx_version == 0 || (fmad->ptxVersion == ptx_version && fmad->binaryVersion == binary_version));
#elif defined(__CUDA__)
  return false;
#else
  return ptx_version >= 0 && binary_version >= 0;
#endif
}
)");
  if (nvccVersion.empty()) return text;
  std::string numbers = nvccVersion;
  std::ranges::replace(numbers, '.', ' ');
  int major = 0, minor = 0, build = 0;
  std::istringstream(numbers) >> major >> minor >> build;
  return concat(text, R"(
// Another target or another release of nvcc may fuse other multiplies into adds.
static inline bool fuses_as_for(int ptx_version, int binary_version) {
#if defined(__NVCC__) && (__CUDACC_VER_MAJOR__ != )",
                major, " || __CUDACC_VER_MINOR__ != ", minor, " || __CUDACC_VER_BUILD__ != ", build, R"()
#pragma message("warpsmith: this file was made for nvcc )",
                nvccVersion, R"(, so its float kernels run as written")
  ptx_version = -1;
#endif
  return same_arithmetic(ptx_version, binary_version);
}
)");
}

CodeDigest digestOfCode(std::string_view code) {
  CodeDigest digest{code.size()};
  for (const unsigned char byte : code) digest.value = digest.value * 0x9e3779b97f4a7c15ULL + byte;
  return digest;
}

} // namespace warpsmith::rewrite

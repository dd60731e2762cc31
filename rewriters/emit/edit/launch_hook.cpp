#include "rewriters/emit/edit/launch_hook.h"

#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

// CUDA 13 launches by handle, through a function that an inline definition can stand in for. CUDA 12 passes a `char *`
// to cudaLaunchKernel, which an overload wins. With any other nvcc neither is called, and the original runs.
constexpr const char *kHook = R"(#if defined(__NVCC__) && !defined(__CUDA_ARCH__)
namespace @SPACE {
namespace {
struct $Launch {
  const void *$kernel;
  dim3 $grid, $block;
  void **$arguments;
  size_t $shared;
  cudaStream_t $stream;
};

template <int...> struct $Positions {};
template <typename... $Types> struct $Kernel { typedef void (*$Pointer)($Types...); };

inline const void *$identity(const void *$kernel) {
#if CUDART_VERSION >= 13000 && !defined(__NV_LEGACY_LAUNCH)
  cudaKernel_t $handle = 0;
  return __cudaGetKernel(&$handle, $kernel) == cudaSuccess ? $handle : 0;
#else
  return $kernel;
#endif
}

template <int, typename... $Types, int... $positions>
bool $sends(const $Launch &$launch, void (*$launcher)(dim3, dim3, size_t, cudaStream_t, $Types...),
    typename $Kernel<$Types...>::$Pointer $kernel, $Positions<$positions...>) {
  static const void *const $own = $identity((const void *)$kernel);
  if (!$own || $launch.$kernel != $own) return false;
  $launcher($launch.$grid, $launch.$block, $launch.$shared, $launch.$stream, *($Types *)$launch.$arguments[$positions]...);
  return true;
}

inline bool $redirects(const $Launch &$launch) {
  static thread_local bool $in_launcher = false;
  if ($in_launcher) return false;
  $in_launcher = true;
  const bool $is_sent = @SENDS;
  $in_launcher = false;
  return $is_sent;
}
} // namespace
} // namespace @SPACE

#if CUDART_VERSION >= 13000 && !defined(__NV_LEGACY_LAUNCH)
#ifdef __CUDART_API_PER_THREAD_DEFAULT_STREAM
#define WARPSMITH_LAUNCH __cudaLaunchKernel_ptsz
#else
#define WARPSMITH_LAUNCH __cudaLaunchKernel
#endif
extern "C" {
extern inline __attribute__((gnu_inline, always_inline)) cudaError_t WARPSMITH_LAUNCH(cudaKernel_t $kernel,
    dim3 $grid, dim3 $block, void **$arguments, size_t $shared, cudaStream_t $stream) {
  if (@SPACE::$redirects({$kernel, $grid, $block, $arguments, $shared, $stream})) return cudaSuccess;
  decltype(&WARPSMITH_LAUNCH) volatile $library = WARPSMITH_LAUNCH;
  return $library($kernel, $grid, $block, $arguments, $shared, $stream);
}
}
#else
static inline cudaError_t cudaLaunchKernel(char *$kernel, dim3 $grid, dim3 $block, void **$arguments, size_t $shared,
    cudaStream_t $stream) {
  if (@SPACE::$redirects({$kernel, $grid, $block, $arguments, $shared, $stream})) return cudaSuccess;
  return cudaLaunchKernel((const void *)$kernel, $grid, $block, $arguments, $shared, $stream);
}
#endif
#endif
)";

void replaceAll(std::string &text, const std::string &mark, const std::string &value) {
  for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size()))
    text.replace(at, mark.size(), value);
}

} // namespace

std::string printLaunchHook(const std::vector<Launcher> &launchers, const Naming &naming) {
  std::string text = kHook;
  const std::map<std::string, std::string> names = NamePool(naming.macros).fillIn(text);
  std::vector<std::string> sends;
  for (const Launcher &launcher : launchers) {
    const frontend::KernelSource &kernel = launcher.kernel();
    if (std::ranges::none_of(kernel.sites, [](const auto &site) { return site.isInHeader && !site.obstacle; }))
      continue;
    const std::string scope = qualifierOf(kernel.declaration.scope);
    std::vector<std::string> positions;
    for (size_t i = 0; i < kernel.declaration.parameters.size(); ++i) positions.push_back(concat(i));
    sends.push_back(concat(names.at("sends"), "<", sends.size(), ">(", names.at("launch"), ", ", scope, launcher.name,
                           ", ", scope, kernel.name, kernel.declaration.templateArguments, ", ", names.at("Positions"),
                           "<", join(positions, ", "), ">())"));
  }
  if (sends.empty()) return "";
  replaceAll(text, "@SPACE", naming.helperNamespace);
  replaceAll(text, "@SENDS", join(sends, " ||\n      "));
  return comment("warpsmith: launches in headers reach their launchers through the call that nvcc makes for each.") +
         text;
}

} // namespace warpsmith::rewrite

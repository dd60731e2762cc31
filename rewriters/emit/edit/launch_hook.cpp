#include "rewriters/emit/edit/launch_hook.h"

#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

constexpr const char *kDispatcher = R"(namespace @SPACE {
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
#if defined(__NVCC__) && !defined(__CUDA_ARCH__) && CUDART_VERSION >= 13000 && !defined(__NV_LEGACY_LAUNCH)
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
  if ($launch.$kernel != (const void *)$kernel && (!$own || $launch.$kernel != $own)) return false;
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
)";

// CUDA 13 launches by handle, through a function that an inline definition can stand in for. CUDA 12 passes a `char *`
// to cudaLaunchKernel, which an overload wins. With any other nvcc neither is called, and the original runs.
constexpr const char *kNvccHook = R"(
#if defined(__NVCC__) && !defined(__CUDA_ARCH__)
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

// With an error pending, that of the launch could not be told from it.
constexpr const char *kCallDeclarations = R"(
// These stand in for the runtime's functions, and send the kernels that were optimized to their launchers.
static inline bool is_sent(const void *, dim3, dim3, void **, size_t, cudaStream_t);

template <typename kernel_t>
static cudaError_t launch_kernel(kernel_t *kernel, dim3 grid, dim3 block, void **arguments, size_t shared = 0, cudaStream_t stream = 0) {
  if (cudaPeekAtLastError() == cudaSuccess && is_sent((const void *)kernel, grid, block, arguments, shared, stream)) return cudaPeekAtLastError();
  return cudaLaunchKernel((const void *)kernel, grid, block, arguments, shared, stream);
}

static inline cudaError_t launch_kernel_ex_c(const cudaLaunchConfig_t *config, const void *kernel, void **arguments) {
  if (!config || config->numAttrs > 0) return cudaLaunchKernelExC(config, kernel, arguments);
  return launch_kernel(kernel, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes, config->stream);
}

template <typename... parameters_t, typename... given_t>
static cudaError_t launch_kernel_ex(const cudaLaunchConfig_t *config, void (*kernel)(parameters_t...), given_t &&...given) {
  return [&](parameters_t... values) {
    void *arguments[] = {(void *)&values..., nullptr};
    return launch_kernel_ex_c(config, (const void *)kernel, arguments);
  }(static_cast<given_t &&>(given)...);
}

template <typename... given_t>
static cudaError_t launch_kernel_ex(const cudaLaunchConfig_t *config, cudaKernel_t kernel, given_t &&...given) {
  return cudaLaunchKernelEx(config, kernel, static_cast<given_t &&>(given)...);
}
)";

constexpr const char *kCallDefinition = R"(
inline bool @SPACE::is_sent(const void *$kernel, dim3 $grid, dim3 $block, void **$arguments, size_t $shared,
    cudaStream_t $stream) {
  return $arguments && $redirects({$kernel, $grid, $block, $arguments, $shared, $stream});
}
)";

void replaceAll(std::string &text, const std::string &mark, const std::string &value) {
  for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size()))
    text.replace(at, mark.size(), value);
}

} // namespace

LaunchHook makeLaunchHook(const frontend::SourceFile &source, const std::vector<Launcher> &launchers,
                          const Naming &naming) {
  const auto has = [](const Launcher &launcher, bool frontend::LaunchSite::*kind) {
    return std::ranges::any_of(launcher.kernel().sites, [&](const auto &site) { return site.*kind && !site.obstacle; });
  };
  std::vector<const Launcher *> caught;
  bool hooksNvcc = false, hooksCalls = false;
  for (const Launcher &launcher : launchers) {
    const bool isInHeader = has(launcher, &frontend::LaunchSite::isInHeader),
               isAddressed = has(launcher, &frontend::LaunchSite::isAddress);
    if (isInHeader || isAddressed) caught.push_back(&launcher);
    hooksNvcc |= isInHeader || has(launcher, &frontend::LaunchSite::mayReachChevrons);
    hooksCalls |= isAddressed && !source.launchCalls.empty();
  }
  if (caught.empty()) return {};

  std::string text = concat(kDispatcher, hooksCalls ? kCallDefinition : "", hooksNvcc ? kNvccHook : "");
  const std::map<std::string, std::string> names = NamePool(naming.macros).fillIn(text);
  std::vector<std::string> sends;
  for (const Launcher *launcher : caught) {
    const frontend::KernelSource &kernel = launcher->kernel();
    const std::string scope = qualifierOf(kernel.declaration.scope);
    std::vector<std::string> positions;
    for (size_t i = 0; i < kernel.declaration.parameters.size(); ++i) positions.push_back(concat(i));
    sends.push_back(concat(names.at("sends"), "<", sends.size(), ">(", names.at("launch"), ", ", scope, launcher->name,
                           ", ", scope, kernel.name, kernel.declaration.templateArguments, ", ", names.at("Positions"),
                           "<", join(positions, ", "), ">())"));
  }
  replaceAll(text, "@SPACE", naming.helperNamespace);
  replaceAll(text, "@SENDS", join(sends, " ||\n      "));
  LaunchHook hook{.definitions =
                      comment("warpsmith: launches that could not be edited reach their launchers through here.") +
                      text};
  if (!hooksCalls) return hook;

  hook.declarations = inHelperNamespace(kCallDeclarations, naming);
  for (const frontend::LaunchCall &call : source.launchCalls) {
    const char last = source.text.at(call.name.end - 1);
    hook.replacements.push_back({call.name, concat(naming.helperNamespace, "::launch_kernel",
                                                   last == 'x'   ? "_ex"
                                                   : last == 'C' ? "_ex_c"
                                                                 : "")});
  }
  return hook;
}

} // namespace warpsmith::rewrite

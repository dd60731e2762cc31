#include "rewriters/emit/edit/check_entries.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/edit/text_edits.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

// Any plain name here could be one of the user's macros, so all are reserved ones or start with `warpsmith_`.
constexpr const char *kExported = R"(extern "C" __attribute__((visibility("default"))) )";

/// It takes the parameters' types from the function that it calls.
constexpr const char *kUnpacker = R"(
template <typename warpsmith_type>
warpsmith_type warpsmith_argument(const void *warpsmith_bytes) {
  union warpsmith_slot {
    warpsmith_slot() {}
    warpsmith_type warpsmith_value;
  } warpsmith_copy;
  __builtin_memcpy(static_cast<void *>(&warpsmith_copy), warpsmith_bytes, sizeof(warpsmith_type));
  return warpsmith_copy.warpsmith_value;
}

template <int... warpsmith_positions, typename... warpsmith_types>
int warpsmith_call(void (*warpsmith_function)(dim3, dim3, size_t, cudaStream_t, warpsmith_types...),
    const unsigned *warpsmith_grid, const unsigned *warpsmith_block, size_t warpsmith_shared, void *warpsmith_stream,
    void **warpsmith_arguments) {
  (void)warpsmith_arguments;
  warpsmith_function(dim3(warpsmith_grid[0], warpsmith_grid[1], warpsmith_grid[2]),
      dim3(warpsmith_block[0], warpsmith_block[1], warpsmith_block[2]), warpsmith_shared,
      static_cast<cudaStream_t>(warpsmith_stream),
      warpsmith_argument<warpsmith_types>(warpsmith_arguments[warpsmith_positions])...);
  return cudaGetLastError();
}
)";

/// A replay keeps all buffers in one allocation, so the launchers' question to the driver is answered from a table.
/// It has one context, too, and the graphs by which the worker sees what is launched are not the program's.
constexpr const char *kAllocationTable = R"(
static const unsigned long long *warpsmith_table;

static int warpsmith_range(unsigned long long *warpsmith_base, size_t *warpsmith_bytes, unsigned long long warpsmith_at) {
  for (const unsigned long long *warpsmith_row = warpsmith_table; warpsmith_row && *warpsmith_row; warpsmith_row += 2) {
    *warpsmith_base = warpsmith_row[0];
    *warpsmith_bytes = warpsmith_row[1];
    if (warpsmith_at - *warpsmith_base < *warpsmith_bytes) return 0;
  }
  return 1;
}

extern "C" __attribute__((visibility("default"))) void warpsmith_nothing() {}

extern "C" __attribute__((visibility("default"))) void warpsmith_allocations(const unsigned long long *warpsmith_rows) {
  warpsmith_table = warpsmith_rows;
}

static int warpsmith_context(void *, unsigned long long *warpsmith_id) {
  *warpsmith_id = 1;
  return 0;
}

extern "C" int warpsmith_entry_point(const char *warpsmith_name, void **warpsmith_entry) {
  if (__builtin_strcmp(warpsmith_name, "cuCtxGetId") == 0) *warpsmith_entry = reinterpret_cast<void *>(warpsmith_context);
  if (__builtin_strcmp(warpsmith_name, "cuMemGetAddressRange") != 0) return *warpsmith_entry ? 0 : 1;
  *warpsmith_entry = reinterpret_cast<void *>(warpsmith_range);
  return 0;
}
extern "C" int __wrap_cudaStreamIsCapturing(void *, int *warpsmith_status) { return *warpsmith_status = 0; }
extern "C" int __wrap_cudaStreamIsCapturing_ptsz(void *, int *warpsmith_status) { return *warpsmith_status = 0; }
extern "C" int __wrap_cudaGetDriverEntryPoint(const char *, void **) __attribute__((alias("warpsmith_entry_point")));
extern "C" int __wrap_cudaGetDriverEntryPoint_ptsz(const char *, void **) __attribute__((alias("warpsmith_entry_point")));
extern "C" int __wrap_cudaGetDriverEntryPointByVersion(const char *, void **) __attribute__((alias("warpsmith_entry_point")));
extern "C" int __wrap_cudaGetDriverEntryPointByVersion_ptsz(const char *, void **) __attribute__((alias("warpsmith_entry_point")));
)";

std::string printEntry(const std::string &entry, const std::string &function, size_t arguments) {
  std::vector<std::string> positions;
  for (size_t i = 0; i < arguments; ++i) positions.push_back(std::to_string(i));
  return concat(kExported, "int ", entry,
                "(const unsigned *warpsmith_grid, const unsigned *warpsmith_block, size_t warpsmith_shared,\n"
                "    void *warpsmith_stream, void **warpsmith_arguments) {\n  return warpsmith_call<",
                join(positions, ", "), ">(", function,
                ", warpsmith_grid, warpsmith_block, warpsmith_shared, warpsmith_stream, warpsmith_arguments);\n}\n");
}

std::vector<std::string> swapped(std::vector<std::string> values, const Stepping &stepping) {
  std::string &source = values.at(stepping.source->argument), &target = values.at(stepping.target->argument);
  std::tie(source, target) =
      std::pair(concat("(decltype(", source, "))", target), concat("(decltype(", target, "))", source));
  return values;
}

std::string printLaunch(const ChainLauncher::Link &link, const std::string &way,
                        const std::vector<std::string> &configuration, const std::vector<std::string> &values) {
  if (way == "chain" || (way == "apart" && link.launcher))
    return concat(way == "chain" ? "warpsmith_chain." + link.method : link.launcher->name, "(",
                  join(configuration, ", "), ", ", join(values, ", "), ");\n");
  return concat(link.kernel->name, link.kernel->declaration.templateArguments, "<<<", join(configuration, ", "), ">>>(",
                join(values, ", "), ");\n");
}

/// `way` is "original", "apart" or "chain".
std::string printChainEntry(const ChainLauncher &chain, const std::string &way, size_t number) {
  std::vector<std::string> parameters;
  std::string body = way == "chain" ? chain.className() + " warpsmith_chain;\n" : "";
  for (const ChainLauncher::Link &link : chain.links()) {
    const auto add = [&](const frontend::Parameter &type) {
      std::string name = concat("warpsmith_value_", parameters.size());
      parameters.push_back(type.typeBefore + name + type.typeAfter);
      return name;
    };
    std::vector<std::string> configuration{add({"", "dim3 "}), add({"", "dim3 "}),
                                           &link == &chain.links().back() ? "warpsmith_shared" : "0",
                                           "warpsmith_stream"};
    std::vector<std::string> values;
    for (const frontend::Parameter &parameter : link.signature.parameters()) values.push_back(add(parameter));
    const std::optional<Stepping> &stepping = chain.edit().chain->stepping;
    for (int step = 0; step <= (stepping ? stepping->march.steps : 0); ++step)
      body += printLaunch(link, way, configuration, step % 2 == 0 ? values : swapped(values, *stepping));
  }
  if (way == "chain" && chain.edit().chain->stepping) body += "warpsmith_chain.flush();\n";
  const std::string entry = concat("warpsmith_", way, "_", number), function = entry + "_launches";
  return inScope({}, chain.scope(),
                 concat("static void ", function,
                        "(dim3, dim3, size_t warpsmith_shared, cudaStream_t warpsmith_stream, ", join(parameters, ", "),
                        ") {\n", body, "}\n")) +
         printEntry(entry, qualifierOf(chain.scope()) + function, parameters.size());
}

std::string printGlobals(const std::vector<const frontend::KernelSource *> &kernels) {
  std::map<std::string, std::string> sources;
  for (const frontend::KernelSource *source : kernels)
    if (const auto *kernel = std::get_if<ir::Kernel>(&source->lifted))
      for (const ir::Var &variable : ir::mentionedIn(kernel->body))
        if (variable->storage == ir::Storage::Device || variable->storage == ir::Storage::Constant)
          sources[variable->symbol] = variable->source;
  std::string text = concat(kExported, "void *warpsmith_global(const char *warpsmith_symbol) {\n",
                            "  void *warpsmith_address = nullptr;\n  (void)warpsmith_symbol;\n");
  for (const auto &[symbol, source] : sources)
    text += concat("  if (__builtin_strcmp(warpsmith_symbol, \"", symbol,
                   "\") == 0) cudaGetSymbolAddress(&warpsmith_address, ", source, ");\n");
  return text + "  return warpsmith_address;\n}\n";
}

} // namespace

std::string printCheckEntries(const std::vector<Launcher> &launchers, const std::vector<ChainLauncher> &chains) {
  std::string text = concat("\n", kUnpacker, kAllocationTable);
  std::vector<const frontend::KernelSource *> kernels;
  for (const Launcher &launcher : launchers) {
    text += printEntry(concat("warpsmith_launch_", kernels.size()),
                       qualifierOf(launcher.kernel().declaration.scope) + launcher.name,
                       launcher.signature.parameters().size());
    kernels.push_back(&launcher.kernel());
  }
  for (size_t i = 0; i < chains.size(); ++i) {
    for (const char *way : {"original", "apart", "chain"}) text += printChainEntry(chains[i], way, i);
    for (const ChainLauncher::Link &link : chains[i].links()) kernels.push_back(link.kernel);
  }
  return text + printGlobals(kernels);
}

} // namespace warpsmith::rewrite

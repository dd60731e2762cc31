#include "rewriters/edit/check_entries.h"

#include "analysis/ir/walk.h"
#include "rewriters/edit/text_edits.h"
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

std::string printEntry(const std::string &entry, const Launcher &launcher, const std::string &function) {
  std::vector<std::string> positions;
  for (size_t i = 0; i < launcher.signature.parameters().size(); ++i) positions.push_back(std::to_string(i));
  return concat(kExported, "int ", entry,
                "(const unsigned *warpsmith_grid, const unsigned *warpsmith_block, size_t warpsmith_shared,\n"
                "    void *warpsmith_stream, void **warpsmith_arguments) {\n  return warpsmith_call<",
                join(positions, ", "), ">(", qualifierOf(launcher.kernel().declaration.scope), function,
                ", warpsmith_grid, warpsmith_block, warpsmith_shared, warpsmith_stream, warpsmith_arguments);\n}\n");
}

/// A function with the launcher's parameters that always launches the original.
std::string printOriginal(const Launcher &launcher, const std::string &name) {
  const frontend::KernelDeclaration &declaration = launcher.kernel().declaration;
  // By the end of the file, a parameter's name may have become a macro's.
  std::string undefine;
  for (const frontend::Parameter &parameter : launcher.signature.parameters())
    undefine += "#undef " + parameter.name + "\n";
  return undefine + inScope({}, declaration.scope,
                            concat("static void ", name, "(", launcher.signature.declare(false), ") {\n  ",
                                   launcher.signature.launchOriginal(declaration.templateArguments), "}\n"));
}

std::string printGlobals(const std::vector<Launcher> &launchers) {
  std::map<std::string, std::string> sources;
  for (const Launcher &launcher : launchers)
    if (const auto *kernel = std::get_if<ir::Kernel>(&launcher.kernel().lifted))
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

std::string printCheckEntries(const std::vector<Launcher> &launchers, NamePool &pool) {
  std::string text = concat("\n", kUnpacker);
  for (size_t i = 0; i < launchers.size(); ++i) {
    const std::string original = pool.take("warpsmith_unchanged");
    text += printOriginal(launchers[i], original);
    text += printEntry(concat("warpsmith_launch_", i), launchers[i], launchers[i].name);
    text += printEntry(concat("warpsmith_original_", i), launchers[i], original);
  }
  return text + printGlobals(launchers);
}

} // namespace warpsmith::rewrite

#include "tool/project/selection.h"

#include "runtime/compile/cache.h"
#include "support/files.h"
#include "support/text.h"

#include "runtime/capture/ledger.h"
#include <algorithm>
#include <llvm/Demangle/Demangle.h>
#include <set>

namespace warpsmith::tool {
namespace {

std::string identifierOf(const std::string &symbol) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str())) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> name(demangler.getFunctionBaseName(nullptr, nullptr), std::free);
  return name ? name.get() : symbol;
}

} // namespace

std::vector<SelectedSource> selectSources(const std::vector<BuildRecord> &records, const runtime::Capture &capture) {
  std::vector<SelectedSource> selected;
  for (const BuildRecord &record : records) {
    // An object names each kernel that it defines or launches. Without one, the source's text has to do.
    const bool isBuilt = std::filesystem::is_regular_file(record.output);
    const std::string text = readFile(isBuilt ? record.output : record.source);
    std::set<std::string> shapes;
    double ms = 0;
    for (const runtime::CapturedKernel &kernel : capture.kernels) {
      if (text.find(isBuilt ? kernel.name + '\0' : identifierOf(kernel.name)) == std::string::npos) continue;
      ms += kernel.totalMs;
      shapes.insert(identifierOf(kernel.name));
      for (const runtime::CapturedLaunch &launch : kernel.launches)
        shapes.insert(identifierOf(kernel.name) + runtime::keyOf(launch));
    }
    if (!shapes.empty())
      selected.push_back({record, ms, runtime::digest(capture.device + join({shapes.begin(), shapes.end()}, "\n"))});
  }
  std::ranges::stable_sort(selected, std::greater{}, &SelectedSource::ms);
  return selected;
}

} // namespace warpsmith::tool

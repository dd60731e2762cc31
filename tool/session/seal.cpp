#include "tool/session/seal.h"

#include "analysis/ir/walk.h"
#include "support/text.h"
#include "tool/session/nvcc.h"

#include "tool/session/machine_code.h"
#include <llvm/ADT/StringRef.h>

namespace warpsmith::tool {
namespace {

using frontend::KernelSource;

std::vector<rewrite::CodeDigest> digestsOf(const KernelSource &kernel,
                                           const std::map<std::string, std::string> &sections) {
  const bool hasTables = std::ranges::any_of(ir::mentionedIn(kernel.ir()->body),
                                             [](const ir::Var &variable) { return !variable->initial.empty(); });
  std::vector<rewrite::CodeDigest> digests;
  bool hasCode = false;
  for (const auto &[name, contents] : sections) {
    llvm::StringRef owner = name;
    const bool isCode = owner.consume_front(".text.");
    const bool isOwn =
        (isCode || owner.consume_front(".nv.constant2.")) && frontend::sameKernel(kernel.symbol, owner.str());
    hasCode |= isCode && isOwn;
    if (isOwn || (hasTables && (name == ".nv.constant3" || name == ".nv.global.init")))
      digests.push_back(rewrite::digestOfCode(contents));
  }
  return hasCode ? digests : std::vector<rewrite::CodeDigest>();
}

} // namespace

std::string sealedOutput(const frontend::SourceFile &source, const frontend::Toolchain &toolchain, rewrite::Edits edits,
                         const std::filesystem::path &folder, Console &console) {
  std::vector<const KernelSource *> opaque = rewrite::kernelsReplacedBy(edits, source);
  std::erase_if(opaque, [](const KernelSource *kernel) { return !kernel->premises.isOpaque; });
  for (const KernelSource *kernel : opaque) edits.machineCode[kernel];
  std::string unsealed = rewrite::editSource(source, edits).text;
  if (opaque.empty()) return unsealed;

  // A build that has any of these shows that the source is the same.
  std::set<const frontend::Target *> targets{&toolchain.targets.front()};
  targets.insert(&*std::ranges::find_if(toolchain.targets, &frontend::Target::isNamed));
  const TrialBuild trial(toolchain, source, unsealed, folder);
  for (const frontend::Target *target : targets) {
    const std::map<std::string, std::string> sections = sectionsIn(trial.buildFatbin(*target));
    for (const KernelSource *kernel : opaque)
      if (std::vector<rewrite::CodeDigest> digests = digestsOf(*kernel, sections); !digests.empty())
        edits.machineCode[kernel].push_back(std::move(digests));
  }
  for (const KernelSource *kernel : opaque)
    if (edits.machineCode[kernel].empty())
      console.warning(concat("'", kernel->displayName,
                             "' rests on a header, and with these flags the output cannot tell ",
                             "if that has changed, so it runs the original; build from a --plan to get the rewrite"),
                      kernel->location);
  return rewrite::editSource(source, edits).text;
}

} // namespace warpsmith::tool

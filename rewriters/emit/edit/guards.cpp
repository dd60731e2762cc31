#include "rewriters/emit/edit/guards.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/edit/print_premises.h"
#include "rewriters/emit/print/guard_helpers.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {

using frontend::KernelSource;

Guards::Guards(const frontend::SourceFile &source, const Edits &edits, bool standsAlone, NamePool &pool,
               const Naming &naming)
    : source_(source), edits_(edits), standsAlone_(standsAlone), pool_(pool), naming_(naming) {
  if (!edits.chains.empty() || !edits.loops.empty() || !edits.transfers.pinned.empty() ||
      !edits.transfers.overlapped.empty())
    helpers_.insert(kMayPutOff);
}

std::string Guards::helper(const char *name) {
  helpers_.insert(name);
  return concat(naming_.helperNamespace, "::", name);
}

std::vector<Condition> Guards::conditionsFor(const KernelSource &kernel, const Signature &signature) {
  std::vector<Condition> conditions;
  // A generated kernel has no symbol, and its chain has asked already.
  if (!kernel.ir() || kernel.symbol.empty()) return conditions;
  const std::string space = naming_.helperNamespace + "::";
  std::vector<std::string> targets;
  for (const auto &[ptx, code] : kernel.fusesAlikeOn)
    targets.push_back(concat(space, kFusesAsFor, "(", ptx, ", ", code, ")"));
  if (!targets.empty())
    conditions.push_back({targets.size() == 1 ? targets[0] : "(" + join(targets, " || ") + ")",
                          "nvcc, its target and its float flags are as they were"});
  else if (standsAlone_ && ir::computesWithFloats(kernel.ir()->body))
    conditions.push_back({concat(space, kSameArithmetic, "()"), "nvcc's float flags are as they were"});
  needsRelease_ |= !targets.empty();
  needsArithmetic_ |= !conditions.empty();
  if (needsArithmetic_) helpers_.insert(kAttributesOf);
  conditions.insert(conditions.begin(), {helper(kIsEnabled) + "()", "WARPSMITH_ORIGINAL is not set"});

  if (standsAlone_ && (edits_.machineCode.contains(&kernel) || !kernel.premises.values.empty())) {
    if (edits_.machineCode.contains(&kernel)) helpers_.insert(kHoldsCode);
    auto known = std::ranges::find(unchanged_, &kernel, &decltype(unchanged_)::value_type::first);
    if (known == unchanged_.end())
      known = unchanged_.emplace(known, &kernel, pool_.take(kernel.name + "_is_unchanged"));
    conditions.push_back({known->second + "()", "the kernel and its headers are as they were"});
  }
  if (kernel.mayRefuseBlocks)
    conditions.push_back(
        {concat(helper(kAcceptsBlock), "<", signature.pointerToOriginal(kernel.declaration.templateArguments), ">(",
                signature.names().block, ")"),
         "CUDA accepts the block for the original"});
  if (source_.host.mayLookIntoGraphs || (standsAlone_ && kernel.declaration.isInHeader))
    conditions.push_back({concat("!", helper(kIsCapturing), "(", signature.names().stream, ")"),
                          "no graph is recorded that the program could look into"});
  return conditions;
}

std::string Guards::printDeclarations() const {
  std::string text;
  if (needsArithmetic_)
    text += inHelperNamespace(arithmeticHelpers(source_.arithmetic, needsRelease_ ? source_.nvccVersion : ""), naming_);
  for (const auto &[kernel, name] : unchanged_) text += concat("static inline bool ", name, "();\n");
  return text;
}

std::string Guards::printUnchanged(const KernelSource &kernel, const std::string &name) const {
  std::string text = concat("static inline bool ", name, "() {\n");
  for (const std::string &value : kernel.premises.values) text += concat("  if (!(", value, ")) return false;\n");
  const auto builds = edits_.machineCode.find(&kernel);
  if (builds == edits_.machineCode.end()) return text + "  return true;\n}\n";
  std::vector<std::string> alternatives;
  for (const std::vector<CodeDigest> &digests : builds->second) {
    std::vector<std::string> parts;
    for (const CodeDigest &digest : digests)
      parts.push_back(
          concat(naming_.helperNamespace, "::", kHoldsCode, "(", digest.bytes, ", 0x", std::hex, digest.value, "ull)"));
    alternatives.push_back(builds->second.size() > 1 && parts.size() > 1 ? "(" + join(parts, " && ") + ")"
                                                                         : join(parts, " && "));
  }
  return concat(text, "#ifdef __NVCC__\n  static const bool warpsmith_same = ",
                alternatives.empty() ? "false" : join(alternatives, " ||\n      "),
                ";\n  return warpsmith_same;\n#else\n", PremisePrinter(source_).headerTests(kernel.premises.headers),
                "  return true;\n#endif\n}\n");
}

std::string Guards::printChecks() const {
  PremisePrinter printer(source_);
  if (standsAlone_)
    for (const KernelSource *kernel : kernelsReplacedBy(edits_, source_)) printer.require(kernel->premises);
  std::string functions;
  for (const auto &[kernel, name] : unchanged_) functions += printUnchanged(*kernel, name);
  if (helpers_.contains(kMayPutOff))
    functions += printer.function(concat(naming_.helperNamespace, "::", kMayPutOff),
                                  standsAlone_ ? source_.host.premises : frontend::Premises());
  return printer.finish(functions);
}

} // namespace warpsmith::rewrite

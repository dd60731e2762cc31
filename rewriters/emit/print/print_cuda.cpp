#include "rewriters/emit/print/print_cuda.h"

#include "analysis/ir/walk.h"
#include "rewriters/contraction/contraction.h"
#include "rewriters/emit/print/helpers.h"
#include "rewriters/emit/print/print_kernel.h"
#include "rewriters/emit/print/tensor_helpers.h"
#include "support/text.h"

#include "analysis/structure/assertions.h"
#include "rewriters/emit/print/guard_helpers.h"
#include "rewriters/emit/print/stand_ins.h"
#include <algorithm>
#include <iomanip>
#include <llvm/ADT/StringExtras.h>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

std::string inNamespace(const std::set<std::string> &helpers, const Naming &naming) {
  std::string text;
  for (const std::string &header : helpers)
    if (header.ends_with(".h")) text += concat("#include <", header, ">\n");
  const std::string definitions = helperDefinitions(helpers);
  return definitions.empty() ? text : text + inHelperNamespace(definitions, naming);
}

std::vector<std::string> globalsOf(const Kernel &kernel) {
  std::vector<std::string> declarations;
  for (const Var &global : mentionedIn(kernel.body))
    if (global->storage == Storage::Device || global->storage == Storage::Constant)
      declarations.push_back(
          concat("extern \"C\" { ", global->storage == Storage::Device ? "__device__" : "__constant__", " __align__(",
                 std::max(global->alignment, sizeOf(global->type)), ") ", spelling(global->type), " ",
                 candidateGlobalName(global), "[", std::max<int64_t>(global->count, 1), "]; }\n"));
  return declarations;
}

} // namespace

std::string shielded(const std::string &code, const std::set<std::string> &usersMacros) {
  const auto isInName = [](char letter) { return llvm::isAlnum(letter) || letter == '_'; };
  std::set<std::string> clashing;
  for (llvm::StringRef rest = code; !rest.empty(); rest = rest.drop_while(isInName).drop_until(isInName))
    if (const std::string word = rest.take_while(isInName).str(); usersMacros.contains(word)) clashing.insert(word);
  std::string before, after;
  for (const std::string &name : clashing) {
    before += concat("#pragma push_macro(\"", name, "\")\n#undef ", name, "\n");
    after += concat("#pragma pop_macro(\"", name, "\")\n");
  }
  return before + code + after;
}

std::string inHelperNamespace(const std::string &code, const Naming &naming) {
  const std::string &name = naming.helperNamespace;
  return shielded(concat("namespace ", name, " {\n", code, "\n} // namespace ", name, "\n"), naming.usersMacros);
}

std::string candidateGlobalName(const Var &global) { return "global_" + global->symbol; }

std::string printCandidate(const Variant &variant) {
  Kernel kernel = variant.kernel;
  const StandIns standIns = giveStandIns(kernel);
  const KernelStyle style{.specifiers = "extern \"C\" __global__ ",
                          .readOnly = variant.readOnly,
                          .standsAlone = true,
                          .tablesAreConstant = variant.schedule.tableHome == TableHome::Constant,
                          .standIns = standIns.buffers};
  std::string text = inNamespace(helpersOf(variant.kernel.body), style.naming) + standIns.definitions;
  // NVRTC has no such function.
  if (anyStmt(variant.kernel.body, isOpaque))
    text += concat("#define ", structure::kFailedAssertion, "(...) __trap()\n");
  for (const std::string &declaration : globalsOf(variant.kernel)) text += declaration;
  return text + printKernelAs(kernel, "candidate", style);
}

std::string printProbes(const std::vector<Kernel> &probes, const std::set<std::string> &macros) {
  const KernelStyle style{.specifiers = "extern \"C\" __global__ ", .naming = {macros}, .standsAlone = true};
  std::set<std::string> helpers, globals;
  std::string kernels;
  for (const Kernel &probe : probes) {
    helpers.merge(helpersOf(probe.body));
    for (std::string &declaration : globalsOf(probe)) globals.insert(std::move(declaration));
    kernels += printKernelAs(probe, probe.name, style);
  }
  std::string text = inNamespace(helpers, style.naming);
  for (const auto &[type, kind] :
       {std::pair{"float", "f"}, {"double", "d"}, {"unsigned short", "h"}, {"unsigned", "r"}})
    text +=
        concat("template <int warpsmith_label>\n__device__ __forceinline__ ", type, " ", kSee, "(", type,
               " warpsmith_value) {\n  asm volatile(\"// ", machine::kSee, " %0 %1\" : : \"n\"(warpsmith_label), \"",
               kind, "\"(warpsmith_value));\n  return warpsmith_value;\n}\n");
  return concat("#include <assert.h>\n#include <stdio.h>\n", text, join({globals.begin(), globals.end()}, ""), kernels);
}

std::string printHelpers(const std::vector<const Variant *> &variants, std::set<std::string> names,
                         const Naming &naming) {
  for (const Variant *variant : variants) {
    if (!variant->schedule.keepsKernel) names.merge(helpersOf(variant->kernel.body));
    names.insert(kRequiresThat);
    if (variant->tensorCores != TensorCores::None) names.insert(kHasTensorCores);
    if (!variant->textures.empty()) names.insert(kTextureFor);
    for (const HostStep &step : variant->host)
      if (step.value->op == Op::Call) names.insert(step.value->name);
  }
  return inNamespace(names, naming);
}

std::string printKernel(const Variant &variant, const std::string &name, const Naming &naming) {
  return printKernelAs(variant.kernel, name,
                       {.specifiers = "static __global__ ",
                        .naming = naming,
                        .readOnly = variant.readOnly,
                        .tablesAreConstant = variant.schedule.tableHome == TableHome::Constant});
}

std::string lineDirective(size_t line, const std::string &file) {
  std::string name = file;
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' '; }, '?');
  return concat("#line ", line, " ", std::quoted(name), "\n");
}

std::string printIr(const Kernel &kernel) { return printKernelAs(kernel, kernel.name, {.specifiers = "__global__ "}); }

} // namespace warpsmith::rewrite

// Variants as CUDA source. The text is valid but not laid out; the source editor formats it.
#pragma once

#include "rewriters/pipeline/variant.h"

namespace warpsmith::rewrite {

/// A whole translation unit that needs no header, with the variant's kernel as `extern "C" candidate`. Each of the
/// user's globals that it reads or writes is declared under the C name candidateGlobalName(variable).
std::string printCandidate(const Variant &variant);

/// A whole file with the kernels of these probes, each under its own name.
std::string printProbes(const std::vector<ir::Kernel> &probes, const std::set<std::string> &macros);
std::string candidateGlobalName(const ir::Var &global);

/// Names that generated code must not use, and the namespace that holds the helpers.
struct Naming {
  /// Macros of the user's translation unit.
  std::set<std::string> macros;
  std::string helperNamespace = "warpsmith";
  /// Whether the code stands in one of the user's namespaces.
  bool isInNamespace = false;
  /// Whether each statement of a kernel gets a #line that leads to the user's.
  bool tracesLines = false;
  /// Those of the macros that no system header defines.
  std::set<std::string> usersMacros;
};

/// Puts aside, around the code, those of the user's macros that it has a name in common with.
std::string shielded(const std::string &code, const std::set<std::string> &usersMacros);

/// Fixed text, out of the reach of the user's macros.
std::string inHelperNamespace(const std::string &code, const Naming &naming);

/// The named helpers and those that the variants call, in their namespace, for file scope. It may be empty.
std::string printHelpers(const std::vector<const Variant *> &variants, std::set<std::string> names,
                         const Naming &naming);

/// The variant's kernel, as `static __global__ void name(...)`.
std::string printKernel(const Variant &variant, const std::string &name, const Naming &naming);

/// With its newline.
std::string lineDirective(size_t line, const std::string &file);

/// Any kernel's IR, for tests and debugging.
std::string printIr(const ir::Kernel &kernel);

} // namespace warpsmith::rewrite

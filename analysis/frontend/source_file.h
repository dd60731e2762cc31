// What the front end knows about one .cu file. Nothing here depends on Clang.
#pragma once

#include "analysis/frontend/header_copies.h"
#include "analysis/frontend/host_program.h"
#include "analysis/frontend/premises.h"
#include "analysis/frontend/toolchain.h"
#include "analysis/ir/stmt.h"

#include <array>
#include <filesystem>

namespace warpsmith::frontend {

struct LaunchSite {
  Location location;
  /// Set if this site cannot be sent to a launcher.
  std::optional<Reason> obstacle;
  /// What the source fixes at compile time: block dimensions, and scalar arguments by their position.
  std::array<std::optional<uint32_t>, 3> block;
  std::map<int, ir::Scalar> constantArguments;
  /// Whether its text lies in a header, of which the output has no copy.
  bool isInHeader = false;
  /// Whether it only takes the kernel's address, which one of SourceFile::launchCalls may be given, and whether some
  /// `<<<>>>` goes through a pointer, which may then be this one.
  bool isAddress = false, mayReachChevrons = false;
  /// Meaningful only if isEdited().
  LaunchSpelling spelling;

  bool isEdited() const { return !obstacle && !isInHeader && !isAddress; }
};

/// A call of cudaLaunchKernel, cudaLaunchKernelEx or cudaLaunchKernelExC.
struct LaunchCall {
  /// The function's name, which may stand in a macro.
  Span name;
  size_t usedAt = 0;
};

/// The versions of a kernel's PTX and of its machine code, as a running program sees them.
using TargetNumbers = std::pair<int, int>;

inline Reason whyBitsAreLost(const Reason &cause) {
  return {"its float bits cannot be kept: " + cause.text + "; try --numerics reorder", cause.location};
}

/// One kernel, or one instantiation of a kernel template, that the file or its own headers define.
struct KernelSource {
  /// An identifier: no namespace and no template arguments.
  std::string name;
  /// With both, as in `filters::blur<float>`.
  std::string displayName;
  /// Clang's mangling. nvcc's differs for internal linkage, so compare with sameKernel.
  std::string symbol;
  Location location;
  /// The kernel as IR, or why it has none.
  std::variant<ir::Kernel, Reason> lifted;
  /// The same with nvcc's multiply-adds spelled out, once those have been read. It is what gets rewritten.
  std::optional<ir::Kernel> pinned;
  /// The targets for which `pinned` holds; empty if it holds for any.
  std::set<TargetNumbers> fusesAlikeOn;
  /// Set if no rewrite can keep its float bits.
  std::optional<Reason> unpinnable;
  /// Each place that launches it, or takes its address and so may launch it.
  std::vector<LaunchSite> sites;
  /// Set if no launcher can be written for it. Each of its sites then has an obstacle too.
  std::optional<Reason> obstacle;
  KernelDeclaration declaration;
  Premises premises;
  /// Whether nvcc gave it so many registers that CUDA refuses its largest blocks.
  bool mayRefuseBlocks = false;

  /// Null if it has no IR.
  const ir::Kernel *ir() const { return pinned ? &*pinned : std::get_if<ir::Kernel>(&lifted); }
};

/// No compiler lets a file check the host code of a header, so only an output that is made afresh for each build may
/// copy that code or rely on what it does.
enum class Headers : uint8_t { MayChange, AreFixed };

struct SourceFile {
  std::filesystem::path path;
  Headers headers = Headers::MayChange;
  /// The file's bytes, untouched.
  std::string original;
  /// What all offsets refer to: the same, with copies of fixed headers that hold launches.
  std::string text;
  HeaderCopies copies;
  bool includesOwnHeaders = false;
  std::vector<KernelSource> kernels;
  /// Those that it launches and another file defines. They have no IR.
  std::vector<KernelSource> foreignKernels;
  std::vector<LaunchCall> launchCalls;
  /// Every identifier and macro name in the translation unit; generated names must avoid them.
  std::set<std::string> identifiers;
  std::set<std::string> macros;
  /// Those of the macros that the user's files or flags define.
  std::set<std::string> usersMacros;
  /// The namespaces and linkage blocks of the file, each before those inside it.
  std::vector<ScopeExtent> scopes;
  HostProgram host;
  /// The includes of the file itself whose names come from macros.
  std::vector<Inclusion> computedInclusions;

  /// The build that it was read for. Architectures are virtual ones, as in "90a".
  Arithmetic arithmetic;
  std::string nvccVersion;
  std::set<std::string> architectures;
  std::vector<std::filesystem::path> includeFolders;

  const LaunchSite &siteAt(const SiteRef &where) const { return kernels.at(where.kernel).sites.at(where.site); }
};

/// Whether two mangled names, from either compiler, mean the same kernel.
bool sameKernel(const std::string &symbol, const std::string &otherSymbol);

} // namespace warpsmith::frontend

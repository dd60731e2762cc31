// Writes the optimized file: the user's bytes, with generated code inserted and launch sites sent to launchers.
#pragma once

#include "analysis/frontend/source_file.h"
#include "rewriters/emit/edit/kernel_family.h"
#include "rewriters/emit/print/guard_helpers.h"
#include "rewriters/loops/way.h"
#include "rewriters/pipeline/variant.h"
#include "rewriters/program/chain.h"

namespace warpsmith::rewrite {

struct KernelEdit {
  const frontend::KernelSource *kernel = nullptr;
  /// The launcher runs the first whose checks pass, and otherwise the original. A foreign kernel has none: its launcher
  /// calls the one that the kernel's own file exports, if that is linked in.
  std::vector<Variant> variants;
  /// A one-line comment for each variant, without the slashes.
  std::vector<std::string> headlines;
  /// From so many threads on, a variant saves more than a graph of the original would; 0 if none is known to.
  uint64_t outrunsGraphFrom = 0;
};

struct ChainEdit {
  const Chain *chain = nullptr;
  const frontend::LaunchSequence *sequence = nullptr;
  /// What sourceOf made of each generated launch. A KernelEdit may name it.
  std::vector<const frontend::KernelSource *> kernels;
  std::string headline;
};

struct LoopEdit {
  const frontend::HeldLoop *loop = nullptr;
  /// Only a trial has other than one way.
  std::vector<Way> ways;
  std::string headline;
  bool isForced = false;
};

/// Makes a program that times its loops, not one for the user: see audit.h. A loop with no way runs as it did.
enum class LoopTrial : uint8_t { None, Timed };

struct TransferEdits {
  std::vector<const frontend::HostBuffer *> pinned;
  std::vector<const frontend::CopyLoop *> overlapped;
  /// Makes a program for checking, not for the user: see audit.h. With Blocking, it copies as the original does.
  enum class Audit : uint8_t { None, Blocking, Overlapped } audit = Audit::None;
};

struct Edits {
  std::vector<KernelEdit> kernels;
  std::vector<ChainEdit> chains;
  /// No chain may have a site of a loop that has a way.
  std::vector<LoopEdit> loops;
  LoopTrial trial = LoopTrial::None;
  TransferEdits transfers;
  /// For kernels that rest on code in headers, the stretches of machine code that each of some builds gives them.
  std::map<const frontend::KernelSource *, std::vector<std::vector<CodeDigest>>> machineCode;

  bool isEmpty() const {
    return kernels.empty() && chains.empty() && loops.empty() && transfers.pinned.empty() &&
           transfers.overlapped.empty();
  }
};

/// The user's kernels whose work generated code does, in the order of the source.
std::vector<const frontend::KernelSource *> kernelsReplacedBy(const Edits &edits, const frontend::SourceFile &source);

/// A generated kernel, described as if the user had written it after the kernels that it stands for.
frontend::KernelSource sourceOf(const GeneratedLaunch &launch, const Chain &chain,
                                const frontend::LaunchSequence &sequence, const frontend::SourceFile &source);

struct EditedSource {
  std::string text;
  /// For each kernel's edit, the names given to its variants' kernels.
  std::vector<std::vector<KernelName>> kernelNames;
  /// For each kernel's edit, the prototype of the launcher that code elsewhere can call; empty if there is none.
  std::vector<std::string> prototypes;
  /// Code to append to `text` so that a shared library built from it lets the worker call each launcher;
  /// check_entries.h lists its functions.
  std::string checkEntries;
};

/// With no edits, the text is the source's own. The same input always gives the same bytes. Throws Error for a kernel
/// that has an obstacle. With `tracesLines` the text is for one build, which warpsmith starts: it does not check its
/// source, and #line directives make diagnostics and profiles lead there.
EditedSource editSource(const frontend::SourceFile &source, const Edits &edits, bool tracesLines = false);

} // namespace warpsmith::rewrite

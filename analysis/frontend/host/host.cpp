#include "analysis/frontend/host/host.h"

#include "analysis/frontend/find_premises.h"
#include "analysis/frontend/host/copy_loops.h"
#include "analysis/frontend/host/fixed_constants.h"
#include "analysis/frontend/host/held_loops.h"
#include "analysis/frontend/host/host_buffers.h"
#include "analysis/frontend/host/platform_calls.h"
#include "analysis/frontend/host/sequences.h"
#include "analysis/frontend/host/step_loops.h"
#include "analysis/frontend/tokens.h"

namespace warpsmith::frontend {

HostProgram readHostProgram(const TranslationUnit &unit, const UserCode &code, const SiteTable &sites,
                            const SourceFile &source, const Places &places, const std::vector<Span> &skipped) {
  const host::Index index(unit, code, sites, source, places, skipped);
  std::set<const clang::FunctionDecl *> followed;
  HostProgram program{.hostBuffers = host::findHostBuffers(index), .copyLoops = host::findCopyLoops(index, followed)};
  host::findSequences(index, program, followed);
  host::findStepLoops(index, program, followed);
  host::findHeldLoops(index, program, followed);
  program.fixedConstants = host::findFixedConstants(index, code);
  // Only the user can vouch for the code that calls this file.
  const bool hasBlindCallers = source.macros.contains("WARPSMITH_GRAPHS_ARE_ONLY_REPLAYED");
  program.mayLookIntoGraphs =
      !(index.isWholeProgram() || hasBlindCallers) || llvm::any_of(identifiersIn(source.text), host::looksIntoGraphs) ||
      llvm::any_of(index.calls,
                   [](const clang::CallExpr *call) { return host::looksIntoGraphs(host::libraryCallee(*call)); });
  if (program.sequences.empty() && program.stepLoops.empty() && program.hostBuffers.empty() &&
      program.copyLoops.empty() && program.heldLoops.empty())
    return program;
  const clang::SourceManager &sources = index.context.getSourceManager();
  std::vector<const clang::FunctionDecl *> trusted(followed.begin(), followed.end());
  for (const clang::FunctionDecl *function : index.functions)
    if (sources.isWrittenInMainFile(sources.getExpansionLoc(function->getLocation()))) trusted.push_back(function);
  program.premises = premisesOfHostCode(trusted, unit);
  return program;
}

} // namespace warpsmith::frontend

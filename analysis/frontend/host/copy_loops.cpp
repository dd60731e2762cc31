#include "analysis/frontend/host/copy_loops.h"

#include "analysis/frontend/host/copies.h"
#include "analysis/frontend/host/platform_calls.h"
#include "analysis/frontend/host/pointers.h"
#include "analysis/frontend/host/watch.h"

#include "analysis/ir/walk.h"
#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend::host {
namespace {

/// Whether the only pinned memory of the program is what warpsmith pins, which reaches no kernel.
bool pinsNothing(const Index &index) {
  const auto pins = [](const CallExpr *call) {
    return llvm::is_contained({"cudaMallocHost", "cudaHostAlloc", "cudaHostRegister", "cuMemAllocHost_v2",
                               "cuMemHostAlloc", "cuMemHostRegister_v2"},
                              libraryCallee(*call));
  };
  return index.isWholeProgram() && llvm::none_of(index.calls, pins);
}

class LoopReader {
public:
  LoopReader(const Index &index, const Stmt &loop)
      : index_(index), loop_(loop), result_{.location = index.locate(loop)} {}

  CopyLoop read(std::set<const FunctionDecl *> &followed) {
    findIn(&loop_, [&](const Stmt &part) {
      const VarDecl *variable = isa<clang::DeclRefExpr>(part) ? variableIn(llvm::cast<Expr>(part)) : nullptr;
      if (variable && mayBeCopied(*variable))
        refuse("'" + variable->getNameAsString() + "' may be what is copied", index_.locate(part));
      return false;
    });
    Watch watch(index_, {.roleOf = [this](const Node &action) { return roleOf(action); },
                         .memoryIsExposed = true,
                         .waitsAreOwed = false});
    const Node loop = lower(index_, loop_);
    if (const std::optional<Reason> obstacle = watch.obstacleIn(loop, &loop_))
      refuse(obstacle->text, obstacle->location);
    result_.interceptions = watch.interceptions;
    if (!loop.find([](const Node &node) { return node.is(Effect::ReadsStatus); }))
      std::erase_if(result_.interceptions,
                    [](const Interception &one) { return one.kind == Interception::Kind::CheckAfter; });
    followed.merge(watch.followed);
    const std::optional<Span> span = index_.spanOf(loop_);
    const auto *block = dyn_cast_or_null<clang::CompoundStmt>(index_.parentOf(loop_));
    if (!span || loop_.getBeginLoc().isMacroID() || index_.source.text.at(span->end - 1) != '}' || !block ||
        hasJumps(*block))
      refuse("there is no place for a variable before the loop", result_.location);
    result_.statement = span.value_or(Span());
    result_.helpersAt = index_.placeBefore(loop_);
    return result_;
  }

private:
  void refuse(const std::string &why, const Location &where) {
    if (!result_.obstacle) result_.obstacle = Reason{why, where};
  }

  /// The elements of arrays and vectors are left out, since the loop may not touch any.
  bool mayBeCopied(const VarDecl &variable) const {
    const clang::QualType type = variable.getType();
    const bool isLibrarys = index_.context.getSourceManager().isInSystemHeader(variable.getLocation());
    return !isLibrarys && !type->isArrayType() && type.isTriviallyCopyableType(index_.context) &&
           index_.isAliased(variable);
  }

  bool mayBeHosts(const Expr &value) const { return !pinsNothing(index_) && !staysOnDevice(index_, value); }

  /// Why the launch cannot run beside the copies, or an empty string.
  std::string faultOf(const clang::CUDAKernelCallExpr &launch) const {
    const std::optional<SiteRef> site = index_.siteOf(launch);
    if (!site || !index_.source.kernels[site->kernel].ir() ||
        ir::whyEffectsAreUnknown(*index_.source.kernels[site->kernel].ir()))
      return "it is not known what this kernel does";
    if (streamOf(launch)) return "this launch has a stream of its own";
    return llvm::any_of(launch.arguments(), [&](const Expr *one) { return mayBeHosts(*one); })
               ? "this kernel may be given the host's memory"
               : "";
  }

  Role roleOf(const Node &action) {
    const auto &call = *llvm::cast<CallExpr>(action.source);
    if (const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&call)) {
      if (const std::string fault = faultOf(*launch); !fault.empty()) refuse(fault, index_.locate(call));
      return Role::Passes;
    }
    if (action.is(Effect::Wait)) return Role::Passes;
    if (action.is(Effect::CopiesOnStream)) return Role::Observes;
    if (action.is(Effect::Fill)) return streamOf(call) || mayBeHosts(*call.getArg(0)) ? Role::Observes : Role::Passes;
    const std::optional<Span> span = index_.spanOf(*call.getCallee());
    if (!hostSideOf(call) || !span || !index_.contains(loop_, call)) return Role::Observes;
    if (llvm::none_of(result_.copies, [&](const Span &known) { return known.begin == span->begin; }))
      result_.copies.push_back(*span);
    return Role::IsTaken;
  }

  const Index &index_;
  const Stmt &loop_;
  CopyLoop result_;
};

} // namespace

std::vector<CopyLoop> findCopyLoops(const Index &index, std::set<const FunctionDecl *> &followed) {
  std::vector<const Stmt *> loops;
  for (const CallExpr *copy : index.calls) {
    const std::vector<const Stmt *> around = hostSideOf(*copy) ? index.loopsAround(*copy) : std::vector<const Stmt *>();
    const auto launches = [](const Stmt *loop) {
      return findIn(loop, [](const Stmt &one) { return isa<clang::CUDAKernelCallExpr>(one); });
    };
    const auto innermost = llvm::find_if(around, launches);
    if (innermost != around.end() && !llvm::is_contained(loops, *innermost)) loops.push_back(*innermost);
  }
  std::vector<CopyLoop> found;
  for (const Stmt *loop : loops)
    if (llvm::none_of(loops, [&](const Stmt *inner) { return inner != loop && index.contains(*loop, *inner); }))
      found.push_back(LoopReader(index, *loop).read(followed));
  return found;
}

} // namespace warpsmith::frontend::host

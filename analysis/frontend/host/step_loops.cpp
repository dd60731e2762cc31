#include "analysis/frontend/host/step_loops.h"

#include "analysis/frontend/host/platform_calls.h"
#include "analysis/frontend/host/pointers.h"
#include "analysis/frontend/host/sequences.h"
#include "analysis/frontend/host/settling.h"
#include "analysis/frontend/host/value_numbers.h"

#include <llvm/ADT/MapVector.h>

namespace warpsmith::frontend::host {
namespace {

using Sites = std::vector<const clang::CUDAKernelCallExpr *>;

const clang::ValueDecl *declarationNamedBy(const Stmt &part) {
  if (const auto *member = dyn_cast<clang::MemberExpr>(&part)) return member->getMemberDecl();
  const auto *mention = dyn_cast<clang::DeclRefExpr>(&part);
  return mention ? mention->getDecl() : nullptr;
}

class StepLoopReader {
public:
  StepLoopReader(const Index &index, const Stmt &loop, const Sites &sites)
      : index_(index), loop_(loop), sites_(sites), numbers_(index.context) {
    findIn(&loop, [&](const Stmt &part) {
      if (const clang::ValueDecl *named = declarationNamedBy(part); named && mayBeWritten(part)) changed_.insert(named);
      return false;
    });
  }

  void addTo(HostProgram &program, std::set<const FunctionDecl *> &followed) {
    LaunchSequence result;
    for (const clang::CUDAKernelCallExpr *site : sites_) {
      const std::optional<SiteRef> where = index_.siteOf(*site);
      if (!where || where->kernel != index_.siteOf(*sites_.front())->kernel) return;
      SequenceLaunch &launch = result.launches.emplace_back(SequenceLaunch{*where, index_.locate(*site)});
      for (const Expr *argument : site->arguments())
        launch.arguments.push_back({.value = numbers_.of(*argument),
                                    .changes = changes(*argument),
                                    .isPointer = argument->getType()->isPointerType()});
      for (auto [first, own] : llvm::zip(result.launches.front().arguments, launch.arguments))
        first.changes |= own.changes || own.value != first.value;
    }
    SequenceLaunch &first = result.launches.front();
    if (llvm::none_of(first.arguments, [](const SequenceArgument &one) { return one.changes && one.isPointer; }))
      return;
    std::optional<Reason> obstacle = place(result.loop);
    for (size_t i = 0; i < sites_.size() && !obstacle; ++i)
      obstacle = whyNotHeld(index_, {sites_[i]}, result.launches[i].site, loop_);
    if (!obstacle) obstacle = whatCouldTell(first, followed);
    first.statement = result.loop.begin;
    if (obstacle)
      program.interruptions.emplace_back(first.site, *obstacle);
    else
      program.stepLoops.push_back(std::move(result));
  }

private:
  bool mayBeWritten(const Stmt &mention) const {
    const Stmt *user = index_.parentOf(mention);
    while (isa_and_nonnull<clang::ParenExpr, clang::ConditionalOperator>(user)) user = index_.parentOf(*user);
    return !isa_and_nonnull<clang::ImplicitCastExpr, clang::MemberExpr>(user);
  }

  bool changes(const Expr &value, int depth = 0) const {
    constexpr int kLongestDerivation = 8;
    return findIn(&value, [&](const Stmt &part) {
             const clang::ValueDecl *named = declarationNamedBy(part);
             const auto *variable = dyn_cast_or_null<VarDecl>(named);
             const Stmt *declaration = variable && variable->hasInit() ? index_.declarationOf(*variable) : nullptr;
             return changed_.contains(named) ||
                    (declaration && index_.contains(loop_, *declaration) && depth < kLongestDerivation &&
                     changes(*variable->getInit(), depth + 1));
           }) != nullptr;
  }

  /// Finds the loop's text, its last semicolon included.
  std::optional<Reason> place(Span &span) const {
    Reason crowded{"there is no place for a variable before the loop", index_.locate(loop_)};
    const std::optional<Span> written = index_.spanOf(loop_);
    const auto *block = dyn_cast_or_null<clang::CompoundStmt>(index_.parentOf(loop_));
    if (!written || !block || hasJumps(*block)) return crowded;
    const llvm::StringRef text = index_.source.text;
    span = *written;
    if (const llvm::StringRef rest = text.substr(span.end).ltrim(); rest.starts_with(";"))
      span.end = text.size() - rest.size() + 1;
    const llvm::StringRef lineBefore = text.substr(0, span.begin).rtrim().rsplit('\n').second.ltrim();
    if (!llvm::StringRef(";}").contains(text[span.end - 1]) || lineBefore.starts_with("#")) return crowded;
    if (text.slice(span.begin, span.end).contains('#'))
      return Reason{"a preprocessor directive stands in this loop", crowded.location};
    return std::nullopt;
  }

  std::optional<Reason> whatCouldTell(SequenceLaunch &first, std::set<const FunctionDecl *> &followed) {
    const auto roleOf = [&](const Node &action) {
      const auto &call = *llvm::cast<CallExpr>(action.source);
      const auto seemsOnItsStream = [&](const clang::CUDAKernelCallExpr *site) {
        const Expr *own = streamOf(call), *other = streamOf(*site);
        return call.getNumArgs() == 0 || (own && other ? numbers_.of(*own) == numbers_.of(*other) : own == other);
      };
      if (llvm::is_contained(sites_, &call)) return Role::IsTaken;
      return action.is(Effect::Wait) && llvm::all_of(sites_, seemsOnItsStream) ? Role::Passes : Role::Observes;
    };
    const bool reachesHost = llvm::any_of(sites_, [&](const clang::CUDAKernelCallExpr *site) {
      return llvm::any_of(site->arguments(), [&](const Expr *argument) { return !staysOnDevice(index_, *argument); });
    });
    Watch watch(index_, {.roleOf = roleOf, .waitsExpose = [&] { return reachesHost; }});
    if (std::optional<Reason> obstacle = watch.obstacleIn(lower(index_, loop_), &loop_)) return obstacle;
    first.followsWait = watch.hasWaited;
    first.interceptions = watch.interceptions;
    followed.merge(watch.followed);
    // A stream that the loop changes may no longer be the launches' behind it.
    const bool keepsStream =
        llvm::all_of(sites_, [&](const CallExpr *site) { return isOnStreamOf(*site, *sites_.front(), watch); });
    if (watch.hasWaited && keepsStream) first.settling = settlingAfter(index_, *sites_.front(), {}, loop_, followed);
    return std::nullopt;
  }

  const Index &index_;
  const Stmt &loop_;
  const Sites &sites_;
  ValueNumbers numbers_;
  std::set<const clang::ValueDecl *> changed_;
};

} // namespace

void findStepLoops(const Index &index, HostProgram &program, std::set<const FunctionDecl *> &followed) {
  llvm::MapVector<const Stmt *, Sites> loops;
  for (const CallExpr *call : index.calls) {
    const auto *site = dyn_cast<clang::CUDAKernelCallExpr>(call);
    const std::vector<const Stmt *> around = site ? index.loopsAround(*site) : std::vector<const Stmt *>();
    // A macro's `do ... while (0)` is none.
    const auto innermost = llvm::find_if(around, [](const Stmt *loop) { return loop->getBeginLoc().isFileID(); });
    if (innermost != around.end()) loops[*innermost].push_back(site);
  }
  for (const auto &[loop, sites] : loops) StepLoopReader(index, *loop, sites).addTo(program, followed);
}

} // namespace warpsmith::frontend::host

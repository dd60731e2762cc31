#include "analysis/frontend/host/step_loops.h"

#include "analysis/frontend/host/bystanders.h"
#include "analysis/frontend/host/sequences.h"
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

  void addTo(HostProgram &program) {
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
    if (!obstacle) obstacle = whatCouldTell(first.followsWait);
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

  bool isConditional(const Stmt &statement) const {
    for (const Stmt *part = &statement, *outer; part != &loop_ && (outer = index_.parentOf(*part)); part = outer) {
      const auto *branch = dyn_cast<clang::IfStmt>(outer);
      if ((branch && part != branch->getCond()) || isa<clang::ConditionalOperator, clang::SwitchStmt>(outer))
        return true;
    }
    return false;
  }

  std::optional<Reason> whatCouldTell(bool &waits) {
    const auto isSite = [&](const CallExpr &call) { return llvm::is_contained(sites_, &call); };
    // After a wait, the next trip may read results too. So a first look only finds out whether there is one.
    Bystanders bystanders(index_, isSite);
    if (std::optional<Reason> obstacle = bystanders.obstacleIn(loop_); !bystanders.hasWaited) return obstacle;
    waits = true;
    if (std::optional<Reason> obstacle = bystanders.obstacleIn(loop_)) return obstacle;
    for (const CallExpr *wait : bystanders.waits) {
      const auto isOnItsStream = [&](const clang::CUDAKernelCallExpr *site) {
        return wait->getNumArgs() == 0 || numbers_.of(*wait->getArg(0)) == numbers_.of(*site->getConfig()->getArg(3));
      };
      if (isConditional(*wait) || !llvm::all_of(sites_, isOnItsStream))
        return Reason{"this statement waits for only some of the launches", index_.locate(*wait)};
    }
    return std::nullopt;
  }

  const Index &index_;
  const Stmt &loop_;
  const Sites &sites_;
  ValueNumbers numbers_;
  std::set<const clang::ValueDecl *> changed_;
};

} // namespace

void findStepLoops(const Index &index, HostProgram &program) {
  llvm::MapVector<const Stmt *, Sites> loops;
  for (const CallExpr *call : index.calls) {
    const auto *site = dyn_cast<clang::CUDAKernelCallExpr>(call);
    const std::vector<const Stmt *> around = site ? index.loopsAround(*site) : std::vector<const Stmt *>();
    // A macro's `do ... while (0)` is none.
    const auto innermost = llvm::find_if(around, [](const Stmt *loop) { return loop->getBeginLoc().isFileID(); });
    if (innermost != around.end()) loops[*innermost].push_back(site);
  }
  for (const auto &[loop, sites] : loops) StepLoopReader(index, *loop, sites).addTo(program);
}

} // namespace warpsmith::frontend::host

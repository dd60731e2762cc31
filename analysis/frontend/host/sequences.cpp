#include "analysis/frontend/host/sequences.h"

#include "analysis/frontend/host/bystanders.h"
#include "analysis/frontend/host/lifetimes.h"
#include "analysis/frontend/host/value_numbers.h"

#include <clang/AST/ASTContext.h>

namespace warpsmith::frontend::host {
namespace {

using LaunchCall = clang::CUDAKernelCallExpr;

const LaunchCall *asLaunch(const Stmt &statement) {
  const auto *expression = dyn_cast<Expr>(&statement);
  return expression ? dyn_cast<LaunchCall>(expression->IgnoreImplicit()->IgnoreParens()) : nullptr;
}

/// The statements that run one after another, looking into the blocks that launch macros make.
void flatten(const Stmt &statement, std::vector<const Stmt *> &steps) {
  const auto *once = isLoop(statement) ? nullptr : dyn_cast<clang::DoStmt>(&statement);
  const auto *block = dyn_cast<clang::CompoundStmt>(once ? once->getBody() : &statement);
  const auto skipsAhead = [](const Stmt &inner) { return isa<clang::BreakStmt, clang::ContinueStmt>(inner); };
  if (!block || !statement.getBeginLoc().isMacroID() || findIn(block, skipsAhead)) return steps.push_back(&statement);
  for (const Stmt *inner : block->body()) flatten(*inner, steps);
}

class SequenceFinder {
public:
  SequenceFinder(const Index &index, HostProgram &program)
      : index_(index), program_(program), numbers_(index.context),
        bystanders_(index, [this](const CallExpr &call) { return &call == arriving_ || fillsOtherBuffer(call); }) {}

  void scan(const clang::CompoundStmt &block) {
    const bool jumps = hasJumps(block);
    for (const Stmt *statement : block.body()) {
      std::vector<const Stmt *> steps;
      flatten(*statement, steps);
      for (const Stmt *step : steps) {
        const LaunchCall *launch = asLaunch(*step);
        const std::optional<SiteRef> site = launch ? index_.siteOf(*launch) : std::nullopt;
        if (site && jumps) interrupt({"a label or a case stands in the same block", index_.locate(*step)});
        if (site)
          arrive(*launch, *site, *statement);
        else
          pass(*step);
      }
    }
    finish();
  }

private:
  void interrupt(const Reason &reason) {
    if (!calls_.empty()) interruption_ = reason;
    finish();
  }

  void pass(const Stmt &statement) {
    if (const std::optional<Reason> obstacle = calls_.empty() ? std::nullopt : bystanders_.obstacleIn(statement))
      interrupt(*obstacle);
    numbers_.follow(statement);
  }

  /// A memset can go before launches that are given other allocations only.
  bool fillsOtherBuffer(const CallExpr &call) const {
    if (!llvm::is_contained({"cudaMemset", "cudaMemsetAsync"}, libraryCallee(call))) return false;
    const Origins filled = originsOf(index_, *call.getArg(0));
    const auto isApart = [&](const Expr *argument) {
      if (!holdsPointer(argument->getType())) return true;
      const Origins given = originsOf(index_, *argument);
      return !given.unknown && !llvm::is_contained(given.known, filled.known[0]);
    };
    return filled.onlyDevice() &&
           llvm::all_of(calls_, [&](const LaunchCall *launch) { return llvm::all_of(launch->arguments(), isApart); });
  }

  std::optional<Reason> whyNotHeld(const LaunchCall &launch, const SiteRef &where, const Stmt &statement) const {
    const LaunchSite &site = index_.source.siteAt(where);
    if (site.obstacle) return site.obstacle;
    if (const auto *unlifted = std::get_if<Reason>(&index_.source.kernels[where.kernel].lifted)) return *unlifted;
    if (!index_.startOf(statement))
      return Reason{"the launch is in a template, or in the middle of a macro", site.location};
    if (site.spelling.needsTwoSteps) return Reason{"the launch's arguments have side effects", site.location};
    const auto sharesText = [&](const LaunchSite &other) {
      return &other != &site && !other.obstacle && other.spelling.position() == site.spelling.position();
    };
    if (llvm::any_of(index_.source.kernels[where.kernel].sites, sharesText))
      return Reason{"a macro makes several launches of one text", index_.locate(launch)};
    return std::nullopt;
  }

  std::optional<Reason> whatSeparates(const LaunchCall &launch, const SiteRef &site) {
    arriving_ = &launch;
    if (std::optional<Reason> obstacle = bystanders_.obstacleIn(launch)) return obstacle;
    const SourceFile &source = index_.source;
    const SequenceLaunch &last = sequence_.launches.back();
    const Location where = index_.locate(launch);
    if (source.kernels[site.kernel].declaration.scope != source.kernels[last.site.kernel].declaration.scope)
      return Reason{"the kernels are in different namespaces", where};
    const size_t end = source.siteAt(site).spelling.position().front();
    if (end > last.statement &&
        std::string_view(source.text).substr(last.statement, end - last.statement).find('#') != std::string::npos)
      return Reason{"a preprocessor directive stands before this launch", where};
    for (const CallExpr *wait : bystanders_.waits)
      if (wait->getNumArgs() == 1 &&
          numbers_.of(*wait->getArg(0)) != numbers_.of(*calls_.back()->getConfig()->getArg(3)))
        return Reason{"this statement waits for another stream", index_.locate(*wait)};
    return std::nullopt;
  }

  void arrive(const LaunchCall &launch, const SiteRef &site, const Stmt &statement) {
    const std::optional<Reason> unfit = whyNotHeld(launch, site, statement);
    if (const std::optional<Reason> obstacle = unfit || calls_.empty() ? unfit : whatSeparates(launch, site))
      interrupt(*obstacle);
    if (interruption_) program_.interruptions.emplace_back(site, *std::exchange(interruption_, std::nullopt));
    if (unfit) {
      interruption_ = unfit;
      return;
    }
    const CallExpr &configuration = *launch.getConfig();
    SequenceLaunch entry{.site = site,
                         .grid = numbers_.of(*configuration.getArg(0)),
                         .block = numbers_.of(*configuration.getArg(1)),
                         .followsWait = !std::exchange(bystanders_.waits, {}).empty(),
                         .statement = *index_.startOf(statement)};
    for (const Expr *argument : launch.arguments())
      entry.arguments.push_back({numbers_.of(*argument), bufferOf(*argument)});
    sequence_.launches.push_back(std::move(entry));
    calls_.push_back(&launch);
  }

  std::optional<size_t> bufferOf(const Expr &argument) {
    if (!argument.getType()->isPointerType()) return std::nullopt;
    const Origins origins = originsOf(index_, argument);
    if (!origins.onlyDevice()) return std::nullopt;
    const auto position = static_cast<size_t>(llvm::find(origins_, origins.known[0]) - origins_.begin());
    if (position == origins_.size()) {
      origins_.push_back(origins.known[0]);
      sequence_.buffers.push_back({.name = origins_.back().cell.name(), .first = calls_.size()});
    }
    sequence_.buffers[position].last = calls_.size();
    return position;
  }

  void finish() {
    for (size_t i = 0; i < origins_.size() && calls_.size() > 1; ++i) {
      DeviceBuffer &buffer = sequence_.buffers[i];
      buffer.observer =
          findObserver(index_, origins_[i], llvm::ArrayRef(calls_).slice(buffer.first, buffer.last - buffer.first + 1));
    }
    if (calls_.size() > 1) program_.sequences.push_back(sequence_);
    sequence_ = {};
    calls_.clear();
    origins_.clear();
    bystanders_.hasWaited = false;
    bystanders_.waits.clear();
  }

  const Index &index_;
  HostProgram &program_;
  ValueNumbers numbers_;
  Bystanders bystanders_;
  LaunchSequence sequence_;
  /// One for each of the sequence's launches, and one for each of its buffers.
  std::vector<const LaunchCall *> calls_;
  std::vector<Origin> origins_;
  const LaunchCall *arriving_ = nullptr;
  /// What ended the sequence before.
  std::optional<Reason> interruption_;
};

} // namespace

void findSequences(const Index &index, HostProgram &program) {
  std::vector<const clang::CompoundStmt *> blocks;
  for (const CallExpr *call : index.calls) {
    if (!isa<LaunchCall>(call)) continue;
    const Stmt *outer = index.parentOf(*call);
    while (outer && !(isa<clang::CompoundStmt>(outer) && outer->getBeginLoc().isFileID()))
      outer = index.parentOf(*outer);
    const auto *block = dyn_cast_or_null<clang::CompoundStmt>(outer);
    if (block && !llvm::is_contained(blocks, block)) blocks.push_back(block);
  }
  for (const clang::CompoundStmt *block : blocks) SequenceFinder(index, program).scan(*block);
}

} // namespace warpsmith::frontend::host

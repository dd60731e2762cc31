#include "analysis/frontend/host/sequences.h"

#include "analysis/frontend/host/bystanders.h"
#include "analysis/frontend/host/lifetimes.h"
#include "analysis/frontend/host/value_numbers.h"

#include <clang/AST/ASTContext.h>

namespace warpsmith::frontend::host {
namespace {

class SequenceFinder {
public:
  SequenceFinder(const Index &index, HostProgram &program)
      : index_(index), program_(program), numbers_(index.context),
        bystanders_(index, [this](const CallExpr &call) { return &call == arriving_ || fillsOtherBuffer(call); }) {}

  void scan(const clang::CompoundStmt &block) {
    jumps_ = hasJumps(block);
    for (const Stmt *statement : block.body()) {
      const std::optional<Wrapping> wrapping = quietWrappingIn(*statement);
      if (wrapping) {
        for (const Expr *argument : wrapping->launch.call->arguments()) pass(*argument);
        numbers_.enter(*wrapping->launch.call);
      }
      for (const Stmt *step : wrapping ? wrapping->steps : stepsOf(*statement)) {
        const Launch launch{asLaunch(*step), wrapping ? wrapping->launch.call : nullptr};
        if (const std::optional<SiteRef> site = launch.site ? index_.siteOf(*launch.site) : std::nullopt)
          arrive(launch, *site, *statement, wrapping ? std::optional(wrapping->text) : std::nullopt);
        else
          pass(*step);
      }
    }
    finish();
  }

private:
  /// No other rewrite edits such a function, so a copy of it misses nothing.
  std::optional<Wrapping> quietWrappingIn(const Stmt &statement) const {
    std::optional<Wrapping> wrapping = wrappingIn(index_, statement);
    if (!wrapping) return std::nullopt;
    Bystanders inside(index_, [&](const CallExpr &call) {
      return &call == wrapping->launch.site || libraryCallee(call).starts_with("cudaMemset");
    });
    return llvm::any_of(wrapping->steps, [&](const Stmt *step) { return inside.obstacleIn(*step).has_value(); })
               ? std::nullopt
               : wrapping;
  }

  void interrupt(const Reason &reason) {
    if (!launches_.empty()) interruption_ = reason;
    finish();
  }

  void pass(const Stmt &statement) {
    if (const std::optional<Reason> obstacle = launches_.empty() ? std::nullopt : bystanders_.obstacleIn(statement))
      interrupt(*obstacle);
    numbers_.follow(statement);
  }

  /// A memset can go before launches that are given other allocations only.
  bool fillsOtherBuffer(const CallExpr &call) const {
    if (!llvm::is_contained({"cudaMemset", "cudaMemsetAsync"}, libraryCallee(call))) return false;
    const Origins filled = originsOf(index_, *call.getArg(0));
    if (!filled.onlyDevice()) return false;
    for (const Launch &launch : launches_) {
      for (const Expr *argument : launch.site->arguments()) {
        const Origins given =
            holdsPointer(argument->getType()) ? originsOf(index_, givenFor(index_, launch, argument)) : Origins();
        if (given.unknown || llvm::is_contained(given.known, filled.known[0])) return false;
      }
    }
    return true;
  }

  std::optional<Reason> whatSeparates(const Launch &launch, const SiteRef &site, const Stmt &statement) {
    const Location where = index_.locate(launch.outermost());
    if (jumps_) return Reason{"a label or a case stands in the same block", where};
    arriving_ = launch.site;
    if (std::optional<Reason> obstacle = bystanders_.obstacleIn(*launch.site)) return obstacle;
    const SourceFile &source = index_.source;
    const SequenceLaunch &last = sequence_.launches.back();
    if (source.kernels[site.kernel].declaration.scope != source.kernels[last.site.kernel].declaration.scope)
      return Reason{"the kernels are in different namespaces", where};
    const size_t end = *index_.startOf(statement);
    if (end > last.statement &&
        std::string_view(source.text).substr(last.statement, end - last.statement).find('#') != std::string::npos)
      return Reason{"a preprocessor directive stands before this launch", where};
    for (const CallExpr *wait : bystanders_.waits)
      if (wait->getNumArgs() == 1 &&
          numbers_.of(*wait->getArg(0)) != numbers_.of(*launches_.back().site->getConfig()->getArg(3)))
        return Reason{"this statement waits for another stream", index_.locate(*wait)};
    return std::nullopt;
  }

  void arrive(const Launch &launch, const SiteRef &site, const Stmt &statement, std::optional<WrapperCall> wrapper) {
    const std::optional<Reason> unfit = whyNotHeld(index_, launch, site, statement);
    if (const std::optional<Reason> obstacle =
            unfit || launches_.empty() ? unfit : whatSeparates(launch, site, statement))
      interrupt(*obstacle);
    if (interruption_) program_.interruptions.emplace_back(site, *std::exchange(interruption_, std::nullopt));
    if (unfit) {
      interruption_ = unfit;
      return;
    }
    const CallExpr &configuration = *launch.site->getConfig();
    SequenceLaunch entry{.site = site,
                         .location = index_.locate(launch.outermost()),
                         .grid = numbers_.of(*configuration.getArg(0)),
                         .block = numbers_.of(*configuration.getArg(1)),
                         .followsWait = !std::exchange(bystanders_.waits, {}).empty(),
                         .statement = *index_.startOf(statement),
                         .wrapper = std::move(wrapper)};
    for (const Expr *argument : launch.site->arguments())
      entry.arguments.push_back({numbers_.of(*argument), bufferOf(givenFor(index_, launch, argument))});
    sequence_.launches.push_back(std::move(entry));
    launches_.push_back(launch);
  }

  std::optional<size_t> bufferOf(const Expr &argument) {
    if (!argument.getType()->isPointerType()) return std::nullopt;
    const Origins origins = originsOf(index_, argument);
    if (!origins.onlyDevice()) return std::nullopt;
    const auto position = static_cast<size_t>(llvm::find(origins_, origins.known[0]) - origins_.begin());
    if (position == origins_.size()) {
      origins_.push_back(origins.known[0]);
      sequence_.buffers.push_back({.name = origins_.back().cell.name(), .first = launches_.size()});
    }
    sequence_.buffers[position].last = launches_.size();
    return position;
  }

  void finish() {
    for (size_t i = 0; i < origins_.size() && launches_.size() > 1; ++i) {
      DeviceBuffer &buffer = sequence_.buffers[i];
      buffer.observer = findObserver(index_, origins_[i],
                                     llvm::ArrayRef(launches_).slice(buffer.first, buffer.last - buffer.first + 1));
    }
    if (launches_.size() > 1) program_.sequences.push_back(sequence_);
    sequence_ = {};
    launches_.clear();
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
  std::vector<Launch> launches_;
  std::vector<Origin> origins_;
  const CallExpr *arriving_ = nullptr;
  bool jumps_ = false;
  /// What ended the sequence before.
  std::optional<Reason> interruption_;
};

} // namespace

std::optional<Reason> whyNotHeld(const Index &index, const Launch &launch, const SiteRef &where,
                                 const Stmt &statement) {
  const LaunchSite &site = index.source.siteAt(where);
  if (site.obstacle) return site.obstacle;
  if (const auto *unlifted = std::get_if<Reason>(&index.source.kernels[where.kernel].lifted)) return *unlifted;
  if (!index.startOf(statement))
    return Reason{"the launch is in a template, or in the middle of a macro", site.location};
  if (site.spelling.needsTwoSteps) return Reason{"the launch's arguments have side effects", site.location};
  if (const Stmt *temporary =
          findIn(&launch.outermost(), [](const Stmt &part) { return isa<clang::CXXBindTemporaryExpr>(part); }))
    return Reason{"this object is destroyed right after the launch", index.locate(*temporary)};
  const auto sharesText = [&](const LaunchSite &other) {
    return &other != &site && !other.obstacle && other.spelling.position() == site.spelling.position();
  };
  if (llvm::any_of(index.source.kernels[where.kernel].sites, sharesText))
    return Reason{"a macro makes several launches of one text", site.location};
  return std::nullopt;
}

void findSequences(const Index &index, HostProgram &program) {
  std::vector<const clang::CompoundStmt *> blocks;
  for (const CallExpr *call : index.calls) {
    if (!isa<clang::CUDAKernelCallExpr>(call) && !wrappingIn(index, *call)) continue;
    const Stmt *outer = index.parentOf(*call);
    while (outer && !(isa<clang::CompoundStmt>(outer) && outer->getBeginLoc().isFileID()))
      outer = index.parentOf(*outer);
    const auto *block = dyn_cast_or_null<clang::CompoundStmt>(outer);
    if (block && !llvm::is_contained(blocks, block)) blocks.push_back(block);
  }
  for (const clang::CompoundStmt *block : blocks) SequenceFinder(index, program).scan(*block);
}

} // namespace warpsmith::frontend::host

#include "analysis/frontend/host/sequences.h"

#include "analysis/frontend/host/lifetimes.h"
#include "analysis/frontend/host/platform_calls.h"
#include "analysis/frontend/host/settling.h"
#include "analysis/frontend/host/value_numbers.h"
#include "support/text.h"

#include "analysis/ir/walk.h"
#include <clang/AST/ASTContext.h>

namespace warpsmith::frontend::host {
namespace {

class SequenceFinder {
public:
  SequenceFinder(const Index &index, HostProgram &program, std::set<const FunctionDecl *> &followed)
      : index_(index), program_(program), followed_(followed), numbers_(index.context) {}

  void scan(const clang::CompoundStmt &block) {
    jumps_ = hasJumps(block);
    for (const Stmt *statement : block.body()) {
      const std::optional<Wrapping> wrapping = quietWrappingIn(*statement);
      if (wrapping) {
        for (const Expr *argument : wrapping->launch.call->arguments()) pass(*argument, Interception::Wrapper::None);
        numbers_.enter(*wrapping->launch.call);
      }
      Interception::Wrapper wrapper = wrapping ? Interception::Wrapper::Own : Interception::Wrapper::None;
      const std::vector<const Stmt *> steps = wrapping ? wrapping->steps : stepsOf(*statement);
      for (size_t i = 0; i < steps.size(); ++i) {
        const Launch launch{asLaunch(*steps[i]), wrapping ? wrapping->launch.call : nullptr};
        const std::optional<SiteRef> site = launch.site ? index_.siteOf(*launch.site) : std::nullopt;
        if (!site) {
          pass(*steps[i], wrapper);
          continue;
        }
        arrive(launch, *site, *statement, wrapping ? std::optional(wrapping->text) : std::nullopt);
        if (wrapping) wrapper = Interception::Wrapper::Previous;
        if (llvm::any_of(sequence_.launches, [](const SequenceLaunch &one) { return one.followsWait; }))
          sequence_.launches.back().settling =
              settlingAfter(index_, *launch.site, llvm::ArrayRef(steps).drop_front(i + 1), *statement, followed_);
      }
    }
    finish();
  }

private:
  /// No other rewrite edits such a function, so a copy of it misses nothing.
  std::optional<Wrapping> quietWrappingIn(const Stmt &statement) const {
    std::optional<Wrapping> wrapping = wrappingIn(index_, statement);
    if (!wrapping) return std::nullopt;
    const auto roleOf = [&](const Node &action) {
      return action.source == wrapping->launch.site               ? Role::IsTaken
             : action.is(Effect::Wait) || action.is(Effect::Fill) ? Role::Passes
                                                                  : Role::Observes;
    };
    Watch inside(index_,
                 {.roleOf = roleOf, .waitsExpose = [] { return false; }, .waitsAreOwed = false, .mayFlush = false});
    const auto isLoud = [&](const Stmt *step) {
      const Node lowered = lower(index_, *step);
      const auto isEdited = [&](const Node &node) {
        const auto *call = dyn_cast_or_null<CallExpr>(node.source);
        return isa_and_nonnull<clang::CXXDeleteExpr>(node.source) || (call && libraryCallee(*call) == "free");
      };
      return inside.obstacleIn(lowered).has_value() || lowered.find(isEdited);
    };
    return llvm::any_of(wrapping->steps, isLoud) ? std::nullopt : wrapping;
  }

  Role roleOf(const Node &action) {
    const auto &call = *llvm::cast<CallExpr>(action.source);
    if (&call == arriving_) return Role::IsTaken;
    if (action.is(Effect::Wait))
      return call.getNumArgs() == 0 || seemsOnLastStream(call) ? Role::Passes : Role::Observes;
    if (!action.is(Effect::Fill) || !fillsOtherBuffer(call)) return Role::Observes;
    // The object holds launches of one stream only, and checks that it is the default one if it is told to.
    followsDefaultFill_ |= !streamOf(call);
    return !streamOf(call) || isOnStreamOf(call, *launches_.back().site, *watch_) ? Role::Passes : Role::Observes;
  }

  /// If it is not, the wait that makes up for it is one too many and no more.
  bool seemsOnLastStream(const CallExpr &wait) {
    const Expr *own = streamOf(wait), *other = streamOf(*launches_.back().site);
    return own && other ? numbers_.of(*own) == numbers_.of(*other) : own == other;
  }

  /// Whether a launch so far may be given memory that the host can reach.
  bool reachesHost() const {
    return llvm::any_of(launches_, [&](const Launch &launch) {
      return llvm::any_of(launch.site->arguments(), [&](const Expr *argument) {
        return !staysOnDevice(index_, givenFor(index_, launch, argument));
      });
    });
  }

  void interrupt(const Reason &reason) {
    if (!launches_.empty()) interruption_ = reason;
    finish();
  }

  std::optional<Reason> watchOver(const Stmt &statement, Interception::Wrapper wrapper) {
    watch_->setMayFlush(wrapper == Interception::Wrapper::None);
    const std::optional<Reason> obstacle = watch_->obstacleIn(lower(index_, statement));
    for (Interception &interception : std::exchange(watch_->interceptions, {})) {
      interception.wrapper = wrapper;
      interceptions_.push_back(interception);
    }
    return obstacle;
  }

  void pass(const Stmt &statement, Interception::Wrapper wrapper) {
    if (const std::optional<Reason> obstacle = launches_.empty() ? std::nullopt : watchOver(statement, wrapper))
      interrupt(*obstacle);
    numbers_.follow(statement);
  }

  /// A memset can go before launches that are given other allocations only.
  bool fillsOtherBuffer(const CallExpr &call) const {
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
    if (std::optional<Reason> obstacle = watchOver(*launch.site, Interception::Wrapper::None)) return obstacle;
    const SourceFile &source = index_.source;
    const SequenceLaunch &last = sequence_.launches.back();
    if (source.kernels[site.kernel].declaration.scope != source.kernels[last.site.kernel].declaration.scope)
      return Reason{"the kernels are in different namespaces", where};
    const size_t end = *index_.startOf(statement);
    if (end > last.statement &&
        std::string_view(source.text).substr(last.statement, end - last.statement).find('#') != std::string::npos)
      return Reason{"a preprocessor directive stands before this launch", where};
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
                         .followsWait = watch_ && std::exchange(watch_->hasWaited, false),
                         .followsDefaultFill = std::exchange(followsDefaultFill_, false),
                         .interceptions = std::exchange(interceptions_, {}),
                         .statement = *index_.startOf(statement),
                         .wrapper = std::move(wrapper)};
    for (const Expr *argument : launch.site->arguments())
      entry.arguments.push_back({numbers_.of(*argument), bufferOf(givenFor(index_, launch, argument))});
    sequence_.launches.push_back(std::move(entry));
    launches_.push_back(launch);
    if (watch_) return followed_.merge(watch_->followed);
    watch_.emplace(index_, WatchRules{.roleOf = [this](const Node &action) { return roleOf(action); },
                                      .waitsExpose = [this] { return reachesHost(); }});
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
    watch_.reset();
    interceptions_.clear();
    followsDefaultFill_ = false;
  }

  const Index &index_;
  HostProgram &program_;
  std::set<const FunctionDecl *> &followed_;
  ValueNumbers numbers_;
  /// Set while there are launches. The next two are about the code since the last.
  std::optional<Watch> watch_;
  std::vector<Interception> interceptions_;
  bool followsDefaultFill_ = false;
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
  if (site.isInHeader) return Reason{concat("the launch is in a header", kNeedsPlan), site.location};
  if (const auto *unlifted = std::get_if<Reason>(&index.source.kernels[where.kernel].lifted)) return *unlifted;
  if (auto unknown = ir::whyEffectsAreUnknown(*index.source.kernels[where.kernel].ir())) return unknown;
  if (!index.startOf(statement))
    return Reason{"the launch is in a template, or in the middle of a macro", site.location};
  if (site.spelling.needsTwoSteps) return Reason{"the launch's arguments have side effects", site.location};
  if (const Stmt *temporary =
          findIn(&launch.outermost(), [](const Stmt &part) { return isa<clang::CXXBindTemporaryExpr>(part); }))
    return Reason{"this object is destroyed right after the launch", index.locate(*temporary)};
  const auto sharesText = [&](const LaunchSite &other) {
    return &other != &site && other.isEdited() && other.spelling.position() == site.spelling.position();
  };
  if (llvm::any_of(index.source.kernels[where.kernel].sites, sharesText))
    return Reason{"a macro makes several launches of one text", site.location};
  return std::nullopt;
}

void findSequences(const Index &index, HostProgram &program, std::set<const FunctionDecl *> &followed) {
  std::vector<const clang::CompoundStmt *> blocks;
  for (const CallExpr *call : index.calls) {
    if (!isa<clang::CUDAKernelCallExpr>(call) && !wrappingIn(index, *call)) continue;
    const Stmt *outer = index.parentOf(*call);
    while (outer && !(isa<clang::CompoundStmt>(outer) && outer->getBeginLoc().isFileID()))
      outer = index.parentOf(*outer);
    const auto *block = dyn_cast_or_null<clang::CompoundStmt>(outer);
    if (block && !llvm::is_contained(blocks, block)) blocks.push_back(block);
  }
  for (const clang::CompoundStmt *block : blocks) SequenceFinder(index, program, followed).scan(*block);
}

} // namespace warpsmith::frontend::host

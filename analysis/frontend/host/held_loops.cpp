// A statement is judged whole if it can be. One that observes is taken apart as far as the file spells it, so that a
// residual on every hundredth trip stops the queue on that trip alone.
#include "analysis/frontend/host/held_loops.h"

#include "analysis/frontend/host/platform_calls.h"
#include "analysis/frontend/host/pointers.h"
#include "analysis/frontend/host/releases.h"
#include "analysis/frontend/host/watch.h"
#include "analysis/ir/walk.h"
#include "support/text.h"

#include <list>
#include <llvm/ADT/MapVector.h>

namespace warpsmith::frontend::host {
namespace {

using LaunchExpr = clang::CUDAKernelCallExpr;

constexpr Index::Text kShared = Index::Text::Shared;

bool launches(const Node &node) {
  return node.find([](const Node &part) { return part.is(Effect::Launch); }) != nullptr;
}

const Stmt *bodyOf(const Stmt &loop) {
  if (const auto *counted = dyn_cast<clang::ForStmt>(&loop)) return counted->getBody();
  if (const auto *tested = dyn_cast<clang::WhileStmt>(&loop)) return tested->getBody();
  const auto *repeated = dyn_cast<clang::DoStmt>(&loop);
  return repeated ? repeated->getBody() : nullptr;
}

bool hasOwnBraces(const Stmt &statement) {
  return isa<clang::CompoundStmt>(statement) && statement.getEndLoc().isFileID();
}

std::optional<Reason> whyNotQueued(const Index &index, const LaunchExpr &launch) {
  const std::optional<SiteRef> where = index.siteOf(launch);
  if (!where) return Reason{"this statement launches a kernel that the file does not define", index.locate(launch)};
  const KernelSource &kernel = index.source.kernels[where->kernel];
  const LaunchSite &site = index.source.siteAt(*where);
  if (site.obstacle) return site.obstacle;
  if (site.isInHeader) return Reason{concat("the launch is in a header", kNeedsPlan), site.location};
  if (const auto *unlifted = std::get_if<Reason>(&kernel.lifted)) return *unlifted;
  size_t bytes = 0;
  for (const Parameter &parameter : kernel.declaration.parameters) {
    const size_t alignment = std::min<size_t>(parameter.bytes & -parameter.bytes, alignof(std::max_align_t));
    bytes = llvm::alignTo(bytes, std::max<size_t>(alignment, 1)) + parameter.bytes;
  }
  if (bytes > HeldLoop::kArgumentBytes) return Reason{"the kernel's arguments are too large to keep", site.location};
  return ir::whyEffectsAreUnknown(*kernel.ir());
}

class HeldLoopReader {
public:
  HeldLoopReader(const Index &index, const Stmt &loop)
      : index_(index), loop_(loop), result_{.location = index.locate(loop)} {
    const std::optional<Span> span = index.wholeSpanOf(loop, kShared);
    const auto *block = dyn_cast_or_null<clang::CompoundStmt>(index.parentOf(loop));
    const auto isLabel = [](const Stmt &part) { return isa<clang::LabelStmt>(part); };
    if (!span || (block && hasJumps(*block)) || findIn(&loop, isLabel) || followsPragma(span->begin)) {
      obstacle = {"the loop is in a macro or a header, or has no place for a variable before it", result_.location};
      return;
    }
    result_.span = *span;
    result_.needsBraces = !block;
    result_.helpersAt = index.placeBefore(loop);
    if (block) placeRelease(*block);
    survey(lower(index, loop));
    read(loop, false);
    const auto isSafe = [&](const HeldLoop::Mark &mark) {
      return isWhole(mark.span) && !followsPragma(mark.span.begin);
    };
    if (isWhole(*span) && llvm::all_of(result_.marks, isSafe)) return;
    gathers_ = false;
    obstacle = {"a preprocessor directive cuts through a statement of this loop", result_.location};
  }

  /// Takes in the same loop of another instantiation, whose text has to get the same marks.
  void share(const HeldLoopReader &other) {
    if (gathers_ && (!other.gathers_ || other.result_.marks != result_.marks || other.result_.moves != result_.moves)) {
      gathers_ = false;
      obstacle = {"the instantiations of its template differ in what could see the launches", result_.location};
    }
    if (other.result_.keepsMemory != result_.keepsMemory || other.result_.waitedAt != result_.waitedAt) {
      result_.keepsMemory = false;
      result_.waitedAt.reset();
    }
    llvm::append_range(result_.sites, other.result_.sites);
    llvm::append_range(result_.copiesBack, other.result_.copiesBack);
    covered.insert(other.covered.begin(), other.covered.end());
    followed.insert(other.followed.begin(), other.followed.end());
  }

  /// Whether there is a loop in it that can go round without emptying the queue.
  bool gathers() const { return gathers_; }
  const HeldLoop &result() const { return result_; }

  /// What first stood in the way.
  std::optional<Reason> obstacle;
  /// The loops whose launches it takes, at any depth and in any function.
  std::set<const Stmt *> covered;
  std::set<const FunctionDecl *> followed;

private:
  struct Outcome {
    bool queues = false, alwaysPauses = false;
  };

  /// A pragma belongs to the statement that follows it.
  bool followsPragma(size_t offset) const {
    return llvm::StringRef(index_.source.text)
        .substr(0, offset)
        .rtrim()
        .rsplit('\n')
        .second.ltrim()
        .starts_with("#pragma");
  }

  /// Whether any build has both ends of the text or neither. One with other macros queues nothing, but must compile.
  bool isWhole(Span span) const {
    int depth = 0;
    for (llvm::StringRef line : llvm::split(llvm::StringRef(index_.source.text).slice(span.begin, span.end), '\n')) {
      if (line = line.ltrim(); !line.consume_front("#")) continue;
      line = line.ltrim();
      if (line.starts_with("include") || (depth == 0 && line.starts_with("e") && !line.starts_with("error")))
        return false;
      depth += line.starts_with("if") ? 1 : line.starts_with("endif") ? -1 : 0;
    }
    return depth == 0;
  }

  void placeRelease(const clang::CompoundStmt &block) {
    const Stmt *last = releaseAfter(index_, loop_, block);
    const std::optional<Span> span = last && last != &block ? index_.wholeSpanOf(*last, kShared) : std::nullopt;
    if (span && isWhole({result_.span.begin, span->end})) result_.waitedAt = span->end;
    result_.keepsMemory = last == &block || result_.waitedAt;
  }

  void survey(const Node &loop) {
    bool waits = false, reachesHost = false;
    loop.find([&](const Node &node) {
      waits |= node.is(Effect::Wait);
      const auto *launch = node.is(Effect::Launch) ? llvm::cast<LaunchExpr>(node.source) : nullptr;
      if (!launch || whyNotQueued(index_, *launch)) return false;
      launches_.push_back(launch);
      const ir::Kernel &kernel = *index_.source.kernels[index_.siteOf(*launch)->kernel].ir();
      // A __device__ variable may be managed.
      reachesHost |= llvm::any_of(ir::mentionedIn(kernel.body),
                                  [](const ir::Var &one) { return one->storage == ir::Storage::Device; }) ||
                     llvm::any_of(launch->arguments(), [&](const Expr *one) { return !staysOnDevice(index_, *one); });
      return false;
    });
    memoryIsExposed_ = waits && reachesHost;
  }

  /// All instantiations of the loop's own template are read, and those of others are not.
  std::optional<Span> calleeOf(const CallExpr &call) const {
    return index_.spanOf(*call.getCallee(), index_.contains(loop_, call) ? kShared : Index::Text::Own);
  }

  Role roleOf(const Node &action) {
    const auto &call = *llvm::cast<CallExpr>(action.source);
    if (const auto *launch = dyn_cast<LaunchExpr>(&call)) {
      std::optional<Reason> reason = whyNotQueued(index_, *launch);
      if (reason) obstacle = reason, depthOfObstacle_ = INT_MAX;
      return reason ? Role::Observes : Role::IsTaken;
    }
    if (movesOnDevice(call) && calleeOf(call)) return Role::IsTaken;
    // A wrong guess only adds a wait for the queue's own stream.
    const auto seemsOnItsStream = [&](const LaunchExpr *launch) {
      const Expr *own = streamOf(call), *other = streamOf(*launch);
      return call.getNumArgs() == 0 || !own == !other;
    };
    return action.is(Effect::Wait) && llvm::all_of(launches_, seemsOnItsStream) ? Role::Passes : Role::Observes;
  }

  Watch makeWatch() {
    return {index_,
            {.roleOf = [this](const Node &action) { return roleOf(action); },
             .memoryIsExposed = memoryIsExposed_,
             .waitsExpose = [] { return false; },
             .mayFlush = false,
             .takesInCalls = true}};
  }

  /// For the parts of a branch or a loop that stand in its brackets, where nothing can be inserted.
  bool isQuiet(const Stmt &statement, llvm::ArrayRef<const Stmt *> bodies) {
    return llvm::all_of(statement.children(), [&](const Stmt *part) {
      if (!part || llvm::is_contained(bodies, part)) return true;
      const Node node = lower(index_, *part);
      Watch watch = makeWatch();
      if (node.find([&](const Node &inner) { return isQueued(inner); }) || watch.obstacleIn(node) || watch.hasWaited)
        return false;
      followed.merge(watch.followed);
      return true;
    });
  }

  /// Whether something can be inserted before each of them.
  bool haveOwnText(llvm::ArrayRef<const Stmt *> parts, const Stmt &whole) const {
    const auto *block = dyn_cast<clang::CompoundStmt>(&whole);
    std::optional<size_t> last = index_.startOf(whole, kShared);
    return whole.getBeginLoc().isFileID() && llvm::all_of(parts, [&](const Stmt *part) {
             if (!part || isa<clang::NullStmt>(part)) return true;
             const std::optional<size_t> start = index_.startOf(*part, kShared);
             return start > std::exchange(last, start) && !destructedIn(*part) &&
                    (block || index_.wholeSpanOf(*part, kShared));
           });
  }

  void mark(const Stmt &statement, bool isBare, HeldLoop::Mark what) {
    if (std::exchange(isPaused_, what.pauses) && what.pauses) return;
    const size_t start = index_.startOf(statement, kShared).value();
    what.span = isBare ? index_.wholeSpanOf(statement, kShared).value() : Span{start, start};
    result_.marks.push_back(what);
  }

  bool isQueued(const Node &node) {
    return node.is(Effect::Launch) ||
           (node.kind == Node::Kind::Action && node.effect <= Effect::Copy && roleOf(node) == Role::IsTaken);
  }

  const Stmt *blockAround(const Stmt &statement) const {
    const Stmt *outer = index_.parentOf(statement);
    return !outer || hasOwnBraces(*outer) ? outer : blockAround(*outer);
  }

  void noteMove(const CallExpr &call, bool isFill) {
    result_.moves.push_back(
        {calleeOf(call).value(), isFill, libraryCallee(call).contains("Async"), index_.placeBefore(call)});
    if (isFill || !lastLaunch_ || blockAround(call) != blockAround(*lastLaunch_)) return;
    const auto argumentLike = [&](const Expr *side) {
      const VarDecl *variable = variableIn(*side->IgnoreParenCasts());
      const auto arguments = lastLaunch_->arguments();
      const auto found =
          llvm::find_if(arguments, [&](const Expr *one) { return variable && variableIn(*one) == variable; });
      return found == arguments.end() ? -1 : static_cast<int>(found - arguments.begin());
    };
    result_.copiesBack.push_back(
        {result_.sites.back().kernel, argumentLike(call.getArg(0)), argumentLike(call.getArg(1))});
  }

  Outcome take(const Stmt &statement, bool isBare, const Node &node, Watch &watch) {
    const bool queues = node.find([&](const Node &part) { return isQueued(part); }) != nullptr;
    if (queues || watch.hasWaited) mark(statement, isBare, {.resumes = queues, .waits = watch.hasWaited});
    followed.merge(watch.followed);
    node.find([&](const Node &part) {
      if (part.is(Effect::Launch)) {
        lastLaunch_ = llvm::cast<LaunchExpr>(part.source);
        result_.sites.push_back(index_.siteOf(*lastLaunch_).value());
      } else if (isQueued(part)) {
        noteMove(*llvm::cast<CallExpr>(part.source), part.is(Effect::Fill));
      }
      if (part.kind == Node::Kind::Loop && part.repeats && launches(part)) {
        covered.insert(part.source);
        gathers_ = true;
      }
      return false;
    });
    return {.queues = launches(node)};
  }

  /// `isBare` says that it is the body of a branch or a loop.
  Outcome read(const Stmt &statement, bool isBare) {
    if (isa<clang::BreakStmt, clang::NullStmt>(statement) || (isa<clang::ContinueStmt>(statement) && !headObserves_))
      return {};
    const Node node = lower(index_, statement);
    Watch watch = makeWatch();
    const std::optional<Reason> reason = watch.obstacleIn(node);
    const auto *block = dyn_cast<clang::CompoundStmt>(&statement);
    if (!reason) return take(statement, isBare, node, watch);
    if (block && haveOwnText({block->body_begin(), block->body_end()}, statement)) return readBlock(*block);
    if (const auto *branch = dyn_cast<clang::IfStmt>(&statement);
        branch && !branch->getInit() && !branch->getConditionVariable() &&
        haveOwnText({branch->getThen(), branch->getElse()}, statement))
      return readBranch(*branch, isBare);
    if (const Stmt *body = bodyOf(statement);
        body && launches(node) && haveOwnText({body}, statement) &&
        (hasOwnBraces(*body) || isQuiet(statement, {body})) &&
        llvm::none_of(statement.children(), [](const Stmt *part) { return part && destructedIn(*part); }))
      return readLoop(statement, *body, isBare);
    if (!obstacle || depthOfObstacle_ < depth_) obstacle = reason, depthOfObstacle_ = depth_;
    mark(statement, isBare, {.pauses = true});
    return {.alwaysPauses = true};
  }

  Outcome readBlock(const clang::CompoundStmt &block) {
    Outcome all;
    bool maySkipRest = false;
    for (const Stmt *part : block.body()) {
      const Outcome own = read(*part, false);
      all = {all.queues || own.queues, all.alwaysPauses || (own.alwaysPauses && !maySkipRest)};
      maySkipRest |= findIn(part, [](const Stmt &inner) { return isa<clang::ContinueStmt>(inner); }) != nullptr;
    }
    return all;
  }

  Outcome readBranch(const clang::IfStmt &branch, bool isBare) {
    const bool observes = !isQuiet(branch, {branch.getThen(), branch.getElse()});
    if (observes) mark(branch, isBare, {.pauses = true});
    const int depth = std::exchange(depth_, 0);
    const bool wasPaused = isPaused_;
    const Outcome then = read(*branch.getThen(), true);
    const bool endsPaused = std::exchange(isPaused_, wasPaused);
    const Outcome otherwise = branch.getElse() ? read(*branch.getElse(), true) : Outcome();
    isPaused_ &= endsPaused;
    depth_ = depth;
    return {then.queues || otherwise.queues, observes || (then.alwaysPauses && otherwise.alwaysPauses)};
  }

  Outcome readLoop(const Stmt &loop, const Stmt &body, bool isBare) {
    const bool observes = !isQuiet(loop, {&body}), outer = std::exchange(headObserves_, observes);
    if (observes && &loop != &loop_) mark(loop, isBare, {.pauses = true});
    if (observes && !obstacle) obstacle = {"the loop's own test could tell", index_.locate(loop)};
    ++depth_;
    isPaused_ = observes;
    const Outcome trip = read(body, true);
    --depth_;
    headObserves_ = outer;
    const size_t end = index_.wholeSpanOf(body, kShared).value().end - 1;
    if (observes && !isPaused_) result_.marks.push_back({.span = {end, end}, .pauses = true});
    isPaused_ = false;
    covered.insert(&loop);
    gathers_ |= isLoop(loop) && trip.queues && !trip.alwaysPauses && !observes;
    return {trip.queues, observes};
  }

  const Index &index_;
  const Stmt &loop_;
  HeldLoop result_;
  std::vector<const LaunchExpr *> launches_;
  const LaunchExpr *lastLaunch_ = nullptr;
  bool memoryIsExposed_ = false, gathers_ = false;
  /// Whether the queue is certainly paused at the statement that is read next.
  bool isPaused_ = false;
  /// Whether a `continue` leads to a test or a step that observes.
  bool headObserves_ = false;
  /// What stands in every trip of the innermost loop is the best reason to give.
  int depth_ = 0, depthOfObstacle_ = 0;
};

} // namespace

void findHeldLoops(const Index &index, HostProgram &program, std::set<const FunctionDecl *> &followed) {
  std::list<std::pair<const Stmt *, HeldLoopReader>> readers;
  const auto isCovered = [&](const Stmt *loop) {
    return llvm::any_of(readers, [&](const auto &other) {
      return other.first != loop && other.second.gathers() && other.second.covered.contains(loop);
    });
  };
  const auto mayLaunch = [&](const Stmt &part) {
    const auto *call = dyn_cast<CallExpr>(&part);
    return call && (isa<LaunchExpr>(call) || (definitionCalled(*call) && libraryCallee(*call).empty()));
  };
  // Those of a template's instantiations have one place.
  llvm::MapVector<clang::SourceLocation, std::vector<const Stmt *>> loops;
  for (const FunctionDecl *function : index.functions)
    findIn(function->getBody(), [&](const Stmt &part) {
      if (isLoop(part) && index.functionOf(part) == function) loops[part.getBeginLoc()].push_back(&part);
      return false;
    });
  const auto isReadable = [&](const Stmt *loop) {
    const FunctionDecl &function = *index.functionOf(*loop);
    return !function.hasAttr<clang::CUDADeviceAttr>() && index.isAsTheHostSeesIt(function);
  };
  for (const auto &[place, all] : loops) {
    const Stmt &first = *all.front();
    if (!llvm::all_of(all, isReadable) || !findIn(&first, mayLaunch) || isCovered(&first) ||
        !launches(lower(index, first)))
      continue;
    readers.emplace_back(std::piecewise_construct, std::tuple(&first), std::tie(index, first));
    for (const Stmt *other : llvm::drop_begin(all)) readers.back().second.share(HeldLoopReader(index, *other));
  }
  for (auto &[loop, reader] : readers) {
    if (isCovered(loop)) continue;
    if (!reader.gathers()) {
      const Reason reason = reader.obstacle.value_or(Reason{"no trip of its loop is blind to it", index.locate(*loop)});
      lower(index, *loop).find([&](const Node &node) {
        const std::optional<SiteRef> site =
            node.is(Effect::Launch) ? index.siteOf(*llvm::cast<LaunchExpr>(node.source)) : std::nullopt;
        if (site) program.unheldLoops.emplace_back(*site, reason);
        return false;
      });
      continue;
    }
    program.heldLoops.push_back(reader.result());
    followed.merge(reader.followed);
  }
}

} // namespace warpsmith::frontend::host

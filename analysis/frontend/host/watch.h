// Walks the host's IR while work that the original gave the GPU is put off. Every action observes that work until it is
// proved blind, on every path.
//
// Work is put off only while CUDA has no error to report, and whatever can raise one either gives up the work or
// reports a dead context. So each status is known to be cudaSuccess, and the branches for errors do not count.
#pragma once

#include "analysis/frontend/host/host_ir.h"

namespace warpsmith::frontend::host {

/// What a rewrite makes of a launch, a wait, a fill or a copy.
enum class Role : uint8_t {
  /// It could tell that work is put off.
  Observes,
  /// The rewrite's object takes it, and sees if it fails.
  IsTaken,
  /// Its stream keeps it behind the work.
  IsOrdered,
  /// It may overtake the work.
  Passes,
  /// The work is done once it returns, so the path ends here.
  Settles,
};

struct WatchRules {
  std::function<Role(const Node &)> roleOf;
  /// Whether the host may be touching memory that the work reaches. A wait makes it so, if `waitsExpose` is set.
  bool memoryIsExposed = false;
  std::function<bool()> waitsExpose = [] { return true; };
  /// Whether a wait that passes has to be made up for, so that it must be known to have run.
  bool waitsAreOwed = true;
  /// Whether branches may be edited to give up the work before they observe it.
  bool mayFlush = true;
  /// Whether the object also takes work that stands in other functions.
  bool takesInCalls = false;
};

class Watch {
public:
  Watch(const Index &index, WatchRules rules) : index_(index), rules_(std::move(rules)) {}

  /// What in the statement could tell. `loop` is set if the work is given up behind that loop.
  std::optional<Reason> obstacleIn(const Node &statement, const Stmt *loop = nullptr);

  void setMayFlush(bool mayFlush) { rules_.mayFlush = mayFlush; }

  /// False once every path has settled.
  bool isOpen() const { return state_.isReachable; }
  /// By its name, or through a reference that may stand for it.
  bool mayBeAssigned(const VarDecl &variable) const;

  /// What the walks so far need or found. The caller may take them.
  std::vector<Interception> interceptions;
  bool hasWaited = false;
  /// The functions whose bodies were taken to be blind.
  std::set<const FunctionDecl *> followed;

private:
  struct State {
    bool isReachable = true;
    /// Whether every run of the statement comes here.
    bool isCertain = true;
    /// Whether an error may have been raised that nothing saw.
    bool mayHaveFailed = false;
    /// Whether, on every path, no wait has followed the latest work that was taken.
    bool hasJustTaken = false;
    std::set<const VarDecl *> succeeded;

    void join(const State &other);
  };

  /// A function or a loop that is being walked, with the paths that have left it early.
  struct Scope {
    const Node *node;
    State exits{.isReachable = false};
    bool returnsSuccess = true;
  };

  std::optional<Reason> visit(const Node &node);
  std::optional<Reason> visitAction(const Node &action);
  std::optional<Reason> visitWork(const Node &action);
  std::optional<Reason> visitJump(const Node &jump);
  std::optional<Reason> visitBranch(const Node &branch);
  std::optional<Reason> visitArm(const Node &branch, const Node &arm);
  std::optional<Reason> visitLoop(const Node &loop);
  std::optional<Reason> visitCall(const Node &call);

  bool isSuccess(const Expr &value) const;
  std::optional<bool> truthOf(const Expr &condition) const;
  const Node *outermostCall() const;
  Reason blame(const Node &action) const;
  bool intercept(Interception::Kind kind, const std::optional<Span> &span);

  const Index &index_;
  WatchRules rules_;
  State state_;
  std::vector<Scope> scopes_;
  const Stmt *loop_ = nullptr;
  /// The calls that gave cudaSuccess when they were last walked.
  std::set<const Stmt *> successes_;
  std::set<const VarDecl *> assigned_;
};

} // namespace warpsmith::frontend::host

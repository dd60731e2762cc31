// Decides whether host code could tell that the GPU's work around it starts or ends later than it was written to.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

class Bystanders {
public:
  /// Says whether the caller deals with a call itself, whose arguments are still looked at.
  using Handler = std::function<bool(const CallExpr &)>;

  Bystanders(const Index &index, Handler handles) : index_(index), handles_(std::move(handles)) {}

  /// Whether the host has waited for the GPU, so that it may rely on what kernels wrote to memory that both can reach.
  /// Statements that wait set it.
  bool hasWaited = false;
  /// The calls that waited.
  std::vector<const CallExpr *> waits;

  /// What in the statement, or in a function that it calls, could tell. Error checks, printing and work on the
  /// function's own variables cannot.
  std::optional<Reason> obstacleIn(const Stmt &statement);

private:
  struct Frame {
    /// The outermost call, which is what the user sees; null in the statement itself.
    const Stmt *call = nullptr;
    int depth = 0;
    bool objectIsLocal = false;
    /// Whether the strings among the function's arguments are beyond a kernel's reach.
    bool textIsFixed = false;
  };

  std::optional<Reason> visit(const Stmt *statement, const Frame &frame);
  std::optional<Reason> visitCall(const CallExpr &call, const Frame &frame);
  std::optional<Reason> visitConstruction(const clang::CXXConstructExpr &construction, const Frame &frame);
  std::string faultOf(const Stmt &statement, const Frame &frame) const;
  Reason blame(const std::string &what, const Stmt &statement, const Frame &frame) const;

  const Index &index_;
  Handler handles_;
};

} // namespace warpsmith::frontend::host

// The host's IR: statements, branches, loops and calls, down to actions with one effect each. What has no node has no
// effect but on values that nothing else can reach. Templates and lambdas are lowered as they are instantiated.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

enum class Effect : uint8_t {
  /// These five give the GPU work or wait for it. Their `source` is the call.
  Launch,
  Wait,
  Fill,
  CopiesOnStream,
  Copy,
  /// Asks for CUDA's last error.
  ReadsStatus,
  /// Of memory that a kernel or a copy may reach, if it is mapped, registered or managed.
  Reads,
  /// Of memory that is not the function's own.
  Writes,
  /// Sets `variable`, which nothing else can reach, to `value` if that is not null.
  Assigns,
  /// With `value`, if there is one.
  Returns,
  Breaks,
  Continues,
  /// Anything at all, such as to end the process or to throw.
  Unknown,
};

struct Node {
  enum class Kind : uint8_t {
    /// `parts` run in order.
    Block,
    /// The parts are what computes the condition, which is `value`, and the two arms.
    Branch,
    /// The parts are what runs first, the condition, the body and the step. `do ... while (0)` does not `repeat`.
    Loop,
    /// The parts are what computes and binds the arguments, and the body of `callee`.
    Call,
    Action,
  };

  Kind kind = Kind::Block;
  const Stmt *source = nullptr;
  std::vector<Node> parts;
  Effect effect = Effect::Unknown;
  /// What an action does, in words for the user.
  std::string text;
  const VarDecl *variable = nullptr;
  const Expr *value = nullptr;
  const FunctionDecl *callee = nullptr;
  bool repeats = false;

  bool is(Effect wanted) const { return kind == Kind::Action && effect == wanted; }
  /// The first node that matches, at any depth and on any path, or null.
  const Node *find(const std::function<bool(const Node &)> &matches) const;
};

/// Calls of functions whose bodies are in sight hold those bodies, up to a limit of size.
Node lower(const Index &index, const Stmt &statement);

} // namespace warpsmith::frontend::host

// Collects the statements of the kernel being lifted, and keeps values from changing before they are used.
#pragma once

#include "analysis/frontend/lift/value.h"

#include <functional>

namespace warpsmith::frontend::lift {

class Emitter {
public:
  /// The user's source that is being lifted.
  Location location;
  /// Variables that the user did not name, and which may be folded away.
  ir::VarSet temporaries;
  /// Locals that are assigned after their declaration.
  ir::VarSet assigned;

  /// Gives up on the kernel. `what` completes "the kernel ...".
  [[noreturn]] void decline(const std::string &what) const;

  template <typename Node>
  void emit(Node node) {
    block_->push_back({std::move(node), location});
  }
  void append(ir::Block statements);
  /// The statements that `lift` emits, kept apart from the current block.
  ir::Block capture(const std::function<void()> &lift);
  const ir::Block *currentBlock() const { return block_; }

  ir::Var declare(const std::string &name, ir::Type type, const ir::Expr &value, bool isTemporary) {
    return declare({.name = name, .type = type}, value, isTemporary);
  }
  ir::Var declare(ir::Variable local, const ir::Expr &value, bool isTemporary);

  /// A variable for an opaque effect to assign.
  ir::Var declareOutput(const std::string &name, ir::Type type, const ir::Expr &value) {
    return *assigned.insert(declare(name, type, value, false)).first;
  }
  /// Whether `expr` has the same value wherever it is in scope.
  bool isStable(const ir::Expr &expr) const;
  /// The present value, in a temporary unless it is stable.
  ir::Expr hold(const ir::Expr &expr, const std::string &name);
  Place hold(Place place);
  Value hold(Value value);

  /// Lifts operands in order. One that the statements of a later one could change is saved first.
  std::vector<Value> inOrder(const std::vector<std::function<Value()>> &operands);

private:
  ir::Block *block_ = nullptr;
};

/// `value` as it is after `statements`, if it can be had without running them.
std::optional<Value> withoutStatements(const ir::Block &statements, Value value);

} // namespace warpsmith::frontend::lift

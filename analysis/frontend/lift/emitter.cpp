#include "analysis/frontend/lift/emitter.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/motion.h"

#include <llvm/Support/SaveAndRestore.h>
#include <utility>

namespace warpsmith::frontend::lift {
namespace {

std::vector<ir::Expr *> expressionsIn(Value &value) {
  std::vector<ir::Expr *> slots;
  for (Leaf &leaf : value) {
    if (leaf.scalar) slots.push_back(&leaf.scalar);
    if (!leaf.pointer) continue;
    for (Offset::Term &term : leaf.pointer->offset.terms) slots.push_back(&term.index);
  }
  return slots;
}

} // namespace

void Emitter::decline(const std::string &what) const { throw Error("the kernel " + what, location); }

void Emitter::append(ir::Block statements) { ir::append(*block_, std::move(statements)); }

ir::Block Emitter::capture(const std::function<void()> &lift) {
  ir::Block statements;
  {
    const llvm::SaveAndRestore outer(block_, &statements);
    lift();
  }
  return statements;
}

ir::Var Emitter::declare(ir::Variable local, const ir::Expr &value, bool isTemporary) {
  ir::Var variable = ir::makeVariable(std::move(local));
  if (isTemporary) temporaries.insert(variable);
  emit(ir::Declare{variable, value});
  return variable;
}

bool Emitter::isStable(const ir::Expr &expr) const { return !ir::hasLoad(expr) && !ir::mentions(expr, assigned); }

ir::Expr Emitter::hold(const ir::Expr &expr, const std::string &name) {
  return isStable(expr) ? expr : ir::ref(declare(name, expr->type, expr, true));
}

Place Emitter::hold(Place place) {
  for (Offset::Term &term : place.offset.terms) term.index = hold(term.index, "index");
  return place;
}

Value Emitter::hold(Value value) {
  for (ir::Expr *slot : expressionsIn(value)) *slot = hold(*slot, "value");
  return value;
}

std::vector<Value> Emitter::inOrder(const std::vector<std::function<Value()>> &operands) {
  std::vector<Value> values;
  std::vector<size_t> ends;
  for (const auto &operand : operands) {
    values.push_back(operand());
    ends.push_back(block_->size());
  }
  for (size_t i = values.size(); i-- > 0;) {
    if (ends[i] == block_->size()) continue;
    const ir::Block saves = capture([&, later = std::span(*block_).subspan(ends[i])] {
      for (ir::Expr *slot : expressionsIn(values[i]))
        if (structure::disturbs(later, *slot)) *slot = ir::ref(declare("value", (*slot)->type, *slot, true));
    });
    block_->insert(block_->begin() + static_cast<std::ptrdiff_t>(ends[i]), saves.begin(), saves.end());
  }
  return values;
}

std::optional<Value> withoutStatements(const ir::Block &statements, Value value) {
  if (!structure::asExpression(statements, ir::boolean(true))) return std::nullopt;
  for (ir::Expr *slot : expressionsIn(value)) {
    *slot = structure::asExpression(statements, *slot);
    if (!*slot) return std::nullopt;
  }
  return value;
}

} // namespace warpsmith::frontend::lift

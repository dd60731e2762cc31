#include "analysis/ir/walk.h"

#include "analysis/ir/half.h"

#include "analysis/ir/algebra.h"
#include <algorithm>

namespace warpsmith::ir {
namespace {

/// The field that holds the variable which `stmt` declares or assigns.
Var *variableSlot(Stmt &stmt) {
  if (auto *declare = stmt.as<Declare>()) return &declare->variable;
  if (auto *assign = stmt.as<Assign>()) return &assign->variable;
  if (auto *loop = stmt.as<For>()) return &loop->counter;
  if (auto *effect = stmt.as<Effect>()) return &effect->result;
  return nullptr;
}

Expr substituted(const Expr &node, const VarMap<Expr> &values) {
  if (node->op != Op::Variable) return node;
  const auto found = values.find(node->variable);
  return found == values.end() ? node : found->second;
}

} // namespace

void forEachNode(const Expr &expr, const std::function<void(const Expr &)> &visit) {
  visit(expr);
  for (const Expr &operand : expr->operands) forEachNode(operand, visit);
}

void forEachSureNode(const Expr &expr, const std::function<void(const Expr &)> &visit) {
  visit(expr);
  for (const Expr &operand : expr->operands) {
    forEachSureNode(operand, visit);
    if (isLazy(expr)) break;
  }
}

bool anyNode(const Expr &expr, const std::function<bool(const Expr &)> &matches) {
  return matches(expr) ||
         std::ranges::any_of(expr->operands, [&](const Expr &operand) { return anyNode(operand, matches); });
}

Expr transform(const Expr &expr, const ExprMap &rewrite) {
  std::vector<Expr> operands;
  operands.reserve(expr->operands.size());
  for (const Expr &operand : expr->operands) operands.push_back(transform(operand, rewrite));
  return rewrite(withOperands(expr, std::move(operands)));
}

Expr substitute(const Expr &expr, const VarMap<Expr> &values) {
  return transform(expr, [&](const Expr &node) { return substituted(node, values); });
}

bool mentions(const Expr &expr, const VarSet &variables) {
  return anyNode(expr, [&](const Expr &node) { return node->variable && variables.contains(node->variable); });
}

bool hasLoad(const Expr &expr) {
  return anyNode(expr, [](const Expr &node) { return node->op == Op::Load; });
}

std::vector<Block *> blocksOf(Stmt &stmt) {
  if (auto *branch = stmt.as<If>()) return {&branch->then, &branch->otherwise};
  if (auto *loop = stmt.as<For>()) return {&loop->body};
  if (auto *loop = stmt.as<While>()) return {&loop->body};
  return {};
}

std::vector<const Block *> blocksOf(const Stmt &stmt) {
  const std::vector<Block *> blocks = blocksOf(const_cast<Stmt &>(stmt));
  return {blocks.begin(), blocks.end()};
}

std::vector<Expr *> expressionsOf(Stmt &stmt) {
  std::vector<Expr *> slots;
  if (auto *declare = stmt.as<Declare>()) slots = {&declare->value};
  if (auto *assign = stmt.as<Assign>()) slots = {&assign->value};
  if (auto *store = stmt.as<Store>()) slots = {&store->value, &store->target};
  if (auto *branch = stmt.as<If>()) slots = {&branch->condition};
  if (auto *loop = stmt.as<For>()) slots = {&loop->begin, &loop->end, &loop->step};
  if (auto *loop = stmt.as<While>()) slots = {&loop->condition};
  if (auto *transfer = stmt.as<Transfer>()) slots = {&transfer->memory, &transfer->registers};
  if (auto *effect = stmt.as<Effect>()) {
    slots = {&effect->target};
    for (Expr &argument : effect->arguments) slots.push_back(&argument);
  }
  std::erase_if(slots, [](const Expr *slot) { return !*slot; });
  return slots;
}

std::vector<Expr> expressionsOf(const Stmt &stmt) {
  std::vector<Expr> expressions;
  for (const Expr *slot : expressionsOf(const_cast<Stmt &>(stmt))) expressions.push_back(*slot);
  return expressions;
}

std::vector<Expr> valuesReadBy(const Stmt &stmt) {
  const auto *store = stmt.as<Store>();
  return store ? std::vector{store->value, store->target->operands[0]} : expressionsOf(stmt);
}

Expr targetOf(const Stmt &stmt) {
  if (const auto *store = stmt.as<Store>()) return store->target;
  if (const auto *effect = stmt.as<Effect>()) return effect->target;
  if (const auto *transfer = stmt.as<Transfer>()) return transfer->toMemory ? transfer->memory : transfer->registers;
  return nullptr;
}

Var setBy(const Stmt &stmt) {
  const Var *slot = variableSlot(const_cast<Stmt &>(stmt));
  return slot ? *slot : nullptr;
}

Var declaredBy(const Stmt &stmt) { return stmt.as<Assign>() ? nullptr : setBy(stmt); }

void forEachStmt(const Block &block, const std::function<void(const Stmt &)> &visit) {
  for (const Stmt &stmt : block) {
    visit(stmt);
    for (const Block *inner : blocksOf(stmt)) forEachStmt(*inner, visit);
  }
}

void editEachStmt(Block &block, const std::function<void(Stmt &)> &edit) {
  for (Stmt &stmt : block) {
    edit(stmt);
    for (Block *inner : blocksOf(stmt)) editEachStmt(*inner, edit);
  }
}

void editEachBlock(Block &block, const std::function<void(Block &)> &edit) {
  for (Stmt &stmt : block)
    for (Block *inner : blocksOf(stmt)) editEachBlock(*inner, edit);
  edit(block);
}

bool anyStmt(const Block &block, const std::function<bool(const Stmt &)> &matches) {
  return std::ranges::any_of(block, [&](const Stmt &stmt) {
    return matches(stmt) ||
           std::ranges::any_of(blocksOf(stmt), [&](const Block *inner) { return anyStmt(*inner, matches); });
  });
}

void forEachNode(const Block &block, const std::function<void(const Expr &)> &visit) {
  forEachStmt(block, [&](const Stmt &stmt) {
    for (const Expr &expr : expressionsOf(stmt)) forEachNode(expr, visit);
  });
}

bool anyNode(const Block &block, const std::function<bool(const Expr &)> &matches) {
  return anyStmt(block, [&](const Stmt &stmt) {
    return std::ranges::any_of(expressionsOf(stmt), [&](const Expr &expr) { return anyNode(expr, matches); });
  });
}

void transform(Block &block, const ExprMap &rewrite) {
  editEachStmt(block, [&](Stmt &stmt) {
    for (Expr *slot : expressionsOf(stmt)) *slot = transform(*slot, rewrite);
  });
}

void substitute(Block &block, const VarMap<Expr> &values) {
  transform(block, [&](const Expr &node) { return substituted(node, values); });
}

void replace(Block &block, const Expr &old, const Expr &value) {
  transform(block, [&](const Expr &node) { return same(node, old) ? value : node; });
}

bool computesWithFloats(const Block &block) {
  return anyStmt(block,
                 [](const Stmt &stmt) {
                   return stmt.as<Effect>() && stmt.as<Effect>()->code.find(".f") != std::string::npos;
                 }) ||
         anyNode(block, [](const Expr &node) {
           const bool moves = node->op == Op::Load || node->op == Op::Select;
           return asHalfCall(node) || (!node->code.empty() && !readsTexture(*node)) ||
                  (!moves && std::ranges::any_of(node->operands, [](const Expr &one) { return isFloat(one->type); }));
         });
}

bool isOpaque(const Stmt &stmt) { return stmt.as<Effect>() && stmt.as<Effect>()->kind == EffectKind::Opaque; }

bool isVolatileAccess(const Stmt &stmt) { return isOpaque(stmt) && stmt.as<Effect>()->name == kVolatileAccess; }

bool usesAddressOf(const Var &buffer, const Block &body) {
  const auto isAddress = [&](const Expr &node) { return node->op == Op::Variable && node->variable == buffer; };
  int uses = 0;
  forEachNode(body, [&](const Expr &node) {
    const bool isTest = (isComparison(node->op) || node->op == Op::And || node->op == Op::Rem) &&
                        isAddress(node->operands[0]) && node->operands[1]->op == Op::Constant;
    const bool isTruth = node->op == Op::Cast && node->type == Type::Bool && isAddress(node->operands[0]);
    uses += isAddress(node) ? 1 : isTest || isTruth ? -1 : 0;
  });
  return uses > 0;
}

bool reachesAnywhere(const Block &block) {
  return anyNode(block,
                 [](const Expr &node) { return node->variable && node->variable->storage == Storage::Anywhere; });
}

std::optional<Reason> whyEffectsAreUnknown(const Kernel &kernel) {
  std::optional<Reason> reason;
  forEachStmt(kernel.body, [&](const Stmt &stmt) {
    if (!reason && isOpaque(stmt))
      reason = {"what `" + stmt.as<Effect>()->name + "` does is not modelled", stmt.location};
  });
  if (!reason && (kernel.followsUnknownPointers || reachesAnywhere(kernel.body)))
    reason = {"the kernel may reach other memory than its arguments point to", kernel.location};
  return reason;
}

void append(Block &block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()), std::make_move_iterator(more.end()));
}

bool isEffect(const Stmt &stmt, EffectKind kind) { return stmt.as<Effect>() && stmt.as<Effect>()->kind == kind; }

bool hasEffect(const Block &block, EffectKind kind) {
  return anyStmt(block, [&](const Stmt &stmt) { return isEffect(stmt, kind); });
}

VarSet changedIn(const Block &block) {
  VarSet changed;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (const auto *assign = stmt.as<Assign>()) changed.insert(assign->variable);
    if (const Expr target = targetOf(stmt)) changed.insert(target->variable);
    if (const auto *effect = stmt.as<Effect>())
      for (const Expr &place : effect->assigned()) changed.insert(place->variable);
  });
  return changed;
}

VarSet declaredIn(const Block &block) {
  VarSet declared;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (const Var variable = declaredBy(stmt)) declared.insert(variable);
  });
  return declared;
}

bool breaksOut(const Stmt &stmt) {
  if (stmt.as<While>()) return false;
  return stmt.as<Break>() ||
         std::ranges::any_of(blocksOf(stmt), [](const Block *inner) { return std::ranges::any_of(*inner, breaksOut); });
}

For countedLoop(const Var &counter, int64_t trips, Block body, Unrolling unrolling) {
  const Type type = counter->type;
  return {counter, integer(type, 0), integer(type, trips), integer(type, 1), std::move(body), unrolling};
}

Block asWhile(const For &loop) {
  Block body = loop.body;
  body.push_back(Stmt{Assign{loop.counter, loop.counter + loop.step}});
  return {Stmt{Declare{loop.counter, loop.begin}}, Stmt{While{lt(loop.counter, loop.end), std::move(body)}}};
}

std::optional<int64_t> tripsOf(const For &loop) {
  const auto begin = integerValue(loop.begin), end = integerValue(loop.end), step = integerValue(loop.step);
  const auto isModest = [](std::optional<int64_t> value) { return value && std::abs(*value) < (int64_t{1} << 31); };
  if (!isModest(begin) || !isModest(end) || !isModest(step) || *step < 1) return std::nullopt;
  if (!isSigned(loop.counter->type) && (*begin < 0 || *end < 0)) return std::nullopt;
  return std::max<int64_t>((*end - *begin + *step - 1) / *step, 0);
}

VarSet mentionedIn(const Block &block) {
  VarSet mentioned;
  forEachNode(block, [&](const Expr &node) {
    if (node->variable) mentioned.insert(node->variable);
  });
  return mentioned;
}

void rename(Block &block, const VarMap<Var> &replacements) {
  editEachStmt(block, [&](Stmt &stmt) {
    Var *slot = variableSlot(stmt);
    if (slot && *slot && replacements.contains(*slot)) *slot = replacements.at(*slot);
  });
  transform(block, [&](const Expr &node) -> Expr {
    if (!node->variable || !replacements.contains(node->variable)) return node;
    Node renamed = *node;
    renamed.variable = replacements.at(node->variable);
    return std::make_shared<const Node>(std::move(renamed));
  });
}

Block duplicate(const Block &block) {
  VarMap<Var> copies;
  forEachStmt(block, [&](const Stmt &stmt) {
    if (const Var declared = declaredBy(stmt)) copies[declared] = makeVariable(*declared);
  });
  Block copy = block;
  rename(copy, copies);
  return copy;
}

} // namespace warpsmith::ir

#include "rewriters/contraction/write_out.h"

#include "analysis/ir/evaluate.h"
#include "analysis/ir/walk.h"
#include "analysis/structure/dead_code.h"
#include "rewriters/contraction/terms.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostTripsWrittenOut = 64, kMostStatements = 512;

int64_t statementsIn(const Block &block) {
  int64_t count = 0;
  forEachStmt(block, [&](const Stmt &) { ++count; });
  return count;
}

Expr withoutUnit(const Expr &node, bool dividesExactly) {
  const auto isOne = [](const Expr &factor) { return factor->op == Op::Constant && factor->value.asDouble() == 1; };
  if (!isFloat(node->type) || (node->op != Op::Mul && (node->op != Op::Div || !dividesExactly))) return node;
  if (isOne(node->operands[1])) return node->operands[0];
  return node->op == Op::Mul && isOne(node->operands[0]) ? node->operands[1] : node;
}

/// Folds what the counters' values decide, as the compiler does once it has unrolled a loop.
Expr folded(const Expr &node) {
  if (Expr other = withoutUnit(node, false); other != node) return other;
  if (node->op == Op::Select && integerValue(node->operands[0]))
    return node->operands[*integerValue(node->operands[0]) ? 1 : 2];
  const auto index = node->op == Op::Load ? integerValue(node->operands[0]) : std::nullopt;
  if (index && node->variable->storage == Storage::Table && node->type == node->variable->type &&
      node->unit == sizeOf(node->type) && *index >= 0 && *index < node->variable->count)
    return constant(node->variable->initial.at(*index));
  if (node->operands.empty() || (isFloat(node->type) && node->op != Op::Cast && node->op != Op::Neg)) return node;
  const std::optional<Scalar> value = evaluate(node, [](const Expr &) { return std::nullopt; });
  return value ? constant(*value) : node;
}

void writeOutLoops(Block &block) {
  Block result;
  for (Stmt &stmt : block) {
    for (Expr *slot : expressionsOf(stmt)) *slot = transform(*slot, folded);
    const auto *loop = stmt.as<For>();
    const auto *branch = stmt.as<If>();
    const std::optional<int64_t> trips = loop ? tripsOf(*loop) : std::nullopt;
    Block copies;
    if (branch && integerValue(branch->condition)) {
      copies = *integerValue(branch->condition) ? branch->then : branch->otherwise;
    } else if (trips && *trips <= kMostTripsWrittenOut && *trips * statementsIn(loop->body) <= kMostStatements &&
               anyNode(loop->body, [](const Expr &node) { return isFloat(node->type) || asSum(node); })) {
      for (int64_t trip = 0; trip < *trips; ++trip) {
        Block copy = duplicate(loop->body);
        substitute(copy, {{loop->counter, integer(loop->counter->type,
                                                  *integerValue(loop->begin) + trip * *integerValue(loop->step))}});
        append(copies, std::move(copy));
      }
    } else {
      for (Block *inner : blocksOf(stmt)) writeOutLoops(*inner);
      result.push_back(std::move(stmt));
      continue;
    }
    writeOutLoops(copies);
    append(result, std::move(copies));
  }
  block = std::move(result);
}

void splitArrays(Block &body) {
  VarSet whole;
  forEachNode(body, [&](const Expr &node) {
    const auto index = node->op == Op::Load ? integerValue(node->operands[0]) : std::nullopt;
    if (node->variable && (!index || node->type != node->variable->type || node->unit != sizeOf(node->type) ||
                           *index < 0 || *index >= node->variable->count))
      whole.insert(node->variable);
  });
  VarMap<std::vector<Var>> elements;
  for (const Var &array : declaredIn(body))
    if (array->storage == Storage::Private && !whole.contains(array) && array->count <= kMostTripsWrittenOut)
      for (int64_t i = 0; i < array->count; ++i)
        elements[array].push_back(makeLocal(concat(array->name, "_", i), array->type));
  transform(body, [&](const Expr &node) {
    return node->variable && elements.contains(node->variable)
               ? ir::ref(elements.at(node->variable).at(*integerValue(node->operands[0])))
               : node;
  });
  editEachBlock(body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      if (const auto *store = stmt.as<Store>(); store && store->target->op == Op::Variable)
        stmt.node = Assign{store->target->variable, store->value};
      const Var array = stmt.as<Declare>() && elements.contains(declaredBy(stmt)) ? declaredBy(stmt) : nullptr;
      for (size_t i = 0; array && i < elements.at(array).size(); ++i)
        result.push_back(
            {Declare{elements.at(array)[i], array->initial.empty() ? nullptr : constant(array->initial[i])},
             stmt.location});
      if (!array) result.push_back(std::move(stmt));
    }
    block = std::move(result);
  });
}

/// `p[i] = a * b; p[i] += c;` reads back what it has just stored.
void forwardStores(Block &block) {
  Block result;
  Expr place, value;
  for (Stmt &stmt : block) {
    auto *store = stmt.as<Store>();
    auto *declare = stmt.as<Declare>();
    Expr *read = store ? &store->value : declare && declare->value ? &declare->value : nullptr;
    if (read && place) *read = transform(*read, [&](const Expr &node) { return same(node, place) ? value : node; });
    if (!declare) place = nullptr;
    if (store && isFloat(store->value->type) && !hasLoad(store->target->operands[0])) {
      const Var stored = makeLocal("stored", store->value->type);
      result.push_back({Declare{stored, store->value}, stmt.location});
      place = store->target;
      value = store->value = ref(stored);
    }
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

bool endsInProduct(const Expr &value) {
  const Expr inner = passedThrough(value);
  return inner ? endsInProduct(inner) : asProduct(value) || mayEndInProduct(value);
}

/// In `v = a * b; if (c) v += d;` the sum reads the product, though `v` stands for several values. `held` are the
/// variables that are known to hold one, with its name.
void nameProducts(Block &block, const VarSet &assigned, VarMap<Expr> held) {
  Block result;
  for (Stmt &stmt : block) {
    const VarSet changed = changedIn({stmt});
    const auto forget = [&] { std::erase_if(held, [&](const auto &entry) { return changed.contains(entry.first); }); };
    if (stmt.as<For>() || stmt.as<While>() || stmt.as<Effect>()) forget();
    for (Expr *slot : expressionsOf(stmt))
      *slot = transform(*slot, [&](const Expr &node) {
        return node->op == Op::Variable && held.contains(node->variable) ? held.at(node->variable) : node;
      });
    for (Block *inner : blocksOf(stmt)) nameProducts(*inner, assigned, held);
    forget();
    auto *assign = stmt.as<Assign>();
    auto *declare = stmt.as<Declare>();
    const Var variable = assign ? assign->variable : declaredBy(stmt);
    if (Expr *value = assign    ? &assign->value
                      : declare ? &declare->value
                                : nullptr;
        value && *value && assigned.contains(variable) && endsInProduct(*value)) {
      const Var product = makeLocal(variable->name + "_product", variable->type);
      result.push_back({Declare{product, std::exchange(*value, ref(product))}, stmt.location});
      held[variable] = *value;
    }
    result.push_back(std::move(stmt));
  }
  block = std::move(result);
}

} // namespace

Kernel withoutUnitFactors(const Kernel &kernel) {
  Kernel result = kernel;
  transform(result.body, [&](const Expr &node) { return withoutUnit(node, kernel.dividesExactly); });
  structure::removeDeadCode(result.body);
  return result;
}

Kernel withProductsNamed(const Kernel &kernel) {
  Kernel result = withoutUnitFactors(kernel);
  editEachBlock(result.body, forwardStores);
  nameProducts(result.body, changedIn(result.body), {});
  structure::removeDeadCode(result.body);
  return result;
}

Kernel withLoopsWrittenOut(const Kernel &kernel) {
  Kernel result = kernel;
  writeOutLoops(result.body);
  splitArrays(result.body);
  return withProductsNamed(result);
}

} // namespace warpsmith::rewrite

#include "rewriters/analyses/reductions.h"

#include "analysis/structure/arithmetic.h"
#include "analysis/structure/swap_loops.h"
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool isFold(const Expr &node) {
  static const std::set<Op> kOperators{Op::Add, Op::Sub, Op::Fma, Op::And, Op::Or, Op::Xor, Op::Min, Op::Max};
  return kOperators.contains(node->op) || isFloatMinOrMax(*node);
}

/// Follows a value back to `self`, through the operations that fold terms into it.
class FoldFinder {
public:
  explicit FoldFinder(Expr self) : self_(std::move(self)) {}

  std::vector<Expr> folds;
  bool isConditional = false, testsItself = false;

  /// What they add up to if they are sums, or null if `self` is used in any other way.
  Expr termsIn(const Expr &value) {
    if (same(value, self_)) return constant({value->type, 0});
    const std::vector<Expr> &operands = value->operands;
    const auto isCarried = [&](const Expr &operand) {
      return anyNode(operand, [&](const Expr &node) { return same(node, self_); });
    };
    if (value->op == Op::Select) {
      isConditional = true;
      testsItself |= isCarried(operands[0]);
      const Expr then = termsIn(operands[1]), otherwise = termsIn(operands[2]);
      return then && otherwise ? select(operands[0], then, otherwise) : nullptr;
    }
    if (!isFold(value) || std::ranges::count_if(operands, isCarried) != 1) return nullptr;
    const auto carried = std::ranges::find_if(operands, isCarried);
    const bool isFirst = carried == operands.begin();
    if ((value->op == Op::Sub && !isFirst) || (value->op == Op::Fma && carried + 1 != operands.end())) return nullptr;
    folds.push_back(value);
    const Expr term = value->op == Op::Fma ? operands[0] * operands[1] : operands[isFirst ? 1 : 0];
    if (same(*carried, self_)) return value->op == Op::Sub ? unary(Op::Neg, term) : term;
    const Expr earlier = termsIn(*carried);
    return !earlier ? nullptr : value->op == Op::Sub ? earlier - term : earlier + term;
  }

private:
  Expr self_;
};

Op kindOf(const Expr &fold) { return fold->op == Op::Sub || fold->op == Op::Fma ? Op::Add : fold->op; }

/// A float is compared by its bits, since adding +0 changes -0. Any NaN is as neutral as another.
Expr isNotNeutral(const Expr &total, const Expr &neutral) {
  if (!isFloat(total->type)) return ne(total, neutral);
  if (std::isnan(neutral->value.asDouble())) return eq(total, total);
  const Expr bits = structure::reinterpret(integerType(sizeOf(total->type), false), total);
  return ne(bits, constant({bits->type, neutral->value.bits}));
}

/// From here up, adding a denormal changes no bit, so it does not matter if one is flushed.
constexpr float kAbsorbsDenormals = 0x1p-100F;

Expr isBelow(const Expr &term, float size) {
  return lt(call(Type::F32, "fabsf", {term}), constant(Scalar::ofFloat(Type::F32, size)));
}

/// Whether a flush of its term or of its target could show.
bool mayFlush(const Effect &atomic) {
  if (atomic.name != "atomicAdd" || atomic.target->type != Type::F32 || !isGlobalAccess(atomic.target)) return false;
  const Expr &term = atomic.arguments[0];
  if (term->op == Op::Constant) return std::abs(term->value.asDouble()) < kAbsorbsDenormals;
  return term->op != Op::Cast || isFloat(term->operands[0]->type);
}

} // namespace

std::optional<Update> asUpdate(const Expr &place, const Expr &value) {
  const bool narrows = value->op == Op::Cast && isInteger(value->type) && isInteger(value->operands[0]->type) &&
                       sizeOf(value->operands[0]->type) >= sizeOf(value->type);
  const Expr &operation = narrows ? value->operands[0] : value;
  FoldFinder finder(cast(operation->type, place));
  const Expr term = finder.termsIn(operation);
  if (!term || finder.folds.empty() ||
      (!finder.testsItself && anyNode(term, [&](const Expr &node) { return same(node, place); })))
    return std::nullopt;
  const Expr &first = finder.folds.front();
  const auto isAlike = [&](const Expr &fold) { return kindOf(fold) == kindOf(first) && fold->name == first->name; };
  if (!std::ranges::all_of(finder.folds, isAlike)) return std::nullopt;
  Update update{place,
                kindOf(first),
                first->name,
                operation->type,
                term,
                first->op == Op::Fma ? Update::Form::Fused : Update::Form::Plain,
                finder.testsItself};
  if (finder.folds.size() > 1 || finder.isConditional || first->op == Op::Sub) {
    update.form = Update::Form::Compound;
    if (update.op != Op::Add || !isInteger(update.type)) update.term = nullptr;
  }
  return update;
}

std::optional<Update> asUpdate(const Stmt &stmt) {
  if (const auto *assign = stmt.as<Assign>()) return asUpdate(ref(assign->variable), assign->value);
  const auto *store = stmt.as<Store>();
  return store ? asUpdate(store->target, store->value) : std::nullopt;
}

bool isOnlyUpdated(const Block &block, const Var &variable) {
  int uses = 0;
  forEachNode(block, [&](const Expr &node) { uses += node->variable == variable ? 1 : 0; });
  forEachStmt(block,
              [&](const Stmt &stmt) { uses += stmt.as<Assign>() && stmt.as<Assign>()->variable == variable ? 1 : 0; });
  return uses == 2;
}

std::optional<Reduction> asReduction(const Block &body, const Var &variable, Numerics numerics) {
  const Type type = variable->type;
  std::optional<Update> first;
  const bool isUsedOtherwise = anyStmt(body, [&](const Stmt &stmt) {
    if (!stmt.as<Assign>() || stmt.as<Assign>()->variable != variable)
      return std::ranges::any_of(expressionsOf(stmt), [&](const Expr &expr) { return mentions(expr, {variable}); });
    const std::optional<Update> update = asUpdate(stmt);
    if (!first) first = update;
    return !update || update->testsItself || update->type != type || update->op != first->op ||
           update->function != first->function;
  });
  if (isUsedOtherwise || !first || sizeOf(type) < 4) return std::nullopt;
  const Op op = first->op;
  if (op == Op::Call)
    return Reduction{[type, name = first->function](const Expr &a, const Expr &b) { return call(type, name, {a, b}); },
                     nullptr};
  const Combiner combine = [op](const Expr &a, const Expr &b) { return combined(op, a, b); };
  if (isInteger(type)) return Reduction{combine, op == Op::Add || op == Op::Xor ? integer(type, 0) : nullptr};
  if (numerics == Numerics::Exact) return std::nullopt;
  return Reduction{combine, constant(Scalar::ofFloat(type, -0.0))};
}

void letSumWrap(Block &body, const Var &variable) {
  transform(body, [&](const Expr &node) {
    const bool folds = (node->op == Op::Add || node->op == Op::Sub) && mentions(node, {variable});
    return folds ? combined(node->op, node->operands[0], node->operands[1]) : node;
  });
}

bool isFloatMinOrMax(const Node &node) {
  static const std::set<std::string> kFunctions{"fmaxf", "fminf", "fmax", "fmin"};
  return kFunctions.contains(node.name);
}

std::optional<Op> combinerOf(const Effect &atomic) {
  static const std::map<std::string, Op> kCombiners{
      {"atomicAdd", Op::Add}, {"atomicSub", Op::Add}, {"atomicMin", Op::Min}, {"atomicMax", Op::Max},
      {"atomicAnd", Op::And}, {"atomicOr", Op::Or},   {"atomicXor", Op::Xor}};
  if (structure::isFloatExtreme(atomic)) return Op::Call;
  if (atomic.name == structure::kAtomicSum) return Op::Add;
  const auto found = kCombiners.find(atomic.name);
  return atomic.result || found == kCombiners.end() ? std::nullopt : std::optional(found->second);
}

Expr combined(Op op, const Expr &a, const Expr &b) {
  const Type type =
      isSigned(a->type) && (op == Op::Add || op == Op::Sub) ? integerType(sizeOf(a->type), false) : a->type;
  return cast(a->type, binary(op, cast(type, a), cast(type, b)));
}

Expr combinedAs(const Effect &atomic, const Expr &total, const Expr &term) {
  return structure::isFloatExtreme(atomic) ? structure::extremeOf(atomic, total, term)
                                           : combined(*combinerOf(atomic), total, term);
}

Expr addedTo(const Expr &total, const Effect &atomic) {
  const Expr &term = atomic.arguments[0];
  return atomic.name == "atomicSub" ? combined(Op::Sub, total, term) : combinedAs(atomic, total, term);
}

Block flushTerm(Effect &atomic) {
  if (!mayFlush(atomic) || atomic.isPartOfTotal || isZero(atomic.arguments[0])) return {};
  const Var term = makeLocal("term", Type::F32);
  Block code{Stmt{Declare{term, atomic.arguments[0]}}};
  const Expr zero = call(Type::F32, "copysignf", {constant({Type::F32, 0}), ref(term)});
  atomic.arguments[0] = select(isBelow(ref(term), FLT_MIN), zero, ref(term));
  return code;
}

bool wouldFlushAPart(const Effect &atomic) { return atomic.isPartOfTotal && mayFlush(atomic); }

Block sentAlone(Effect atomic) {
  const bool keepsDenormals = wouldFlushAPart(atomic);
  atomic.isPartOfTotal = false;
  if (!keepsDenormals) return {Stmt{std::move(atomic)}};
  const Var term = makeLocal("term", Type::F32);
  const Stmt read{Declare{term, std::exchange(atomic.arguments[0], ref(term))}};
  Effect bySwaps = atomic;
  bySwaps.name = structure::kAtomicSum;
  return {read, Stmt{If{isBelow(ref(term), kAbsorbsDenormals), {Stmt{bySwaps}}, {Stmt{atomic}}}}};
}

Expr neutralOf(const Effect &atomic) {
  const Op op = *combinerOf(atomic);
  const Type type = atomic.target->type;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (isFloat(type))
    return constant(Scalar::ofFloat(type, op == Op::Add                              ? -0.0
                                          : atomic.name == structure::kAtomicLess    ? kInfinity
                                          : atomic.name == structure::kAtomicGreater ? -kInfinity
                                                                                     : std::nan("")));
  const facts::Interval range = facts::Interval::of(type);
  return integer(type, static_cast<int64_t>(op == Op::Min   ? range.high
                                            : op == Op::Max ? range.low
                                            : op == Op::And ? -1
                                                            : 0));
}

Stmt sendTotal(const Effect &like, const Expr &target, const Expr &total, const Expr &condition) {
  Effect send{EffectKind::Atomic, like.name == "atomicSub" ? "atomicAdd" : like.name, nullptr, target, {total}};
  send.isPartOfTotal = like.isPartOfTotal;
  return {If{both(condition, isNotNeutral(total, neutralOf(like))), sentAlone(send), {}}};
}

std::vector<const Effect *> accumulationsInto(const Block &body, const Var &memory) {
  size_t uses = 0;
  forEachNode(body, [&](const Expr &node) { uses += node->variable == memory ? 1 : 0; });
  std::vector<const Effect *> atomics;
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto *effect = stmt.as<Effect>();
    if (effect && combinerOf(*effect) && effect->target->variable == memory) atomics.push_back(effect);
  });
  return atomics.size() == uses ? atomics : std::vector<const Effect *>();
}

bool areInterchangeable(const std::vector<const Effect *> &atomics) {
  return !atomics.empty() && std::ranges::all_of(atomics, [&](const Effect *atomic) {
    const bool isSameCall = combinerOf(*atomic) != Op::Call || atomic->name == atomics[0]->name;
    const bool flushesAlike = (atomic->name == structure::kAtomicSum) == (atomics[0]->name == structure::kAtomicSum);
    return combinerOf(*atomic) == combinerOf(*atomics[0]) && isSameCall && flushesAlike &&
           atomic->target->type == atomics[0]->target->type;
  });
}

} // namespace warpsmith::rewrite

#include "analysis/structure/counted_loops.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"
#include "analysis/structure/loop_tests.h"
#include "analysis/structure/motion.h"

#include <algorithm>

namespace warpsmith::structure {

using namespace ir;

namespace {

/// `variable = variable + amount`, or minus.
struct Step {
  Var variable;
  Expr amount;
  bool descends = false;
  /// Whether the sum is taken in the variable's own signed type, where it may not overflow.
  bool cannotWrap = false;
  size_t position = 0;
  bool isReadAfterwards = false;
};

/// `counter op bound`, compared in the bound's type.
struct Test {
  Op op;
  Expr bound;
};

/// The range of a For loop, and how the user's variable follows from its counter.
struct Range {
  enum class Mapping : uint8_t { Converted, Complemented, AboveStart, BelowStart };
  Expr begin;
  Expr end;
  Expr step;
  Mapping mapping = Mapping::Converted;
};

bool breaks(const Block &block) {
  return std::ranges::any_of(block, [](const Stmt &stmt) {
    const auto *branch = stmt.as<If>();
    return stmt.as<Break>() || (branch && (breaks(branch->then) || breaks(branch->otherwise)));
  });
}

bool isInvariant(const Expr &expr, const Block &body) {
  VarSet inner;
  forEachStmt(body, [&](const Stmt &stmt) {
    if (const Var declared = declaredBy(stmt)) inner.insert(declared);
  });
  return !mentions(expr, inner) && !disturbs(body, expr);
}

/// Whether `expr` is `variable`, perhaps converted to an integer type that is no narrower.
bool isValueOf(const Expr &expr, const Var &variable) {
  if (!isInteger(expr->type) || sizeOf(expr->type) < sizeOf(variable->type)) return false;
  const Expr &inner = expr->op == Op::Cast ? expr->operands[0] : expr;
  return inner->op == Op::Variable && inner->variable == variable;
}

std::optional<Step> asStep(const Block &body, size_t position) {
  const auto *assign = body[position].as<Assign>();
  if (!assign || !isInteger(assign->variable->type)) return std::nullopt;
  const Var &variable = assign->variable;
  const Expr &sum = assign->value->op == Op::Cast ? assign->value->operands[0] : assign->value;
  if (sum->op != Op::Add && sum->op != Op::Sub) return std::nullopt;
  const bool swapped = sum->op == Op::Add && isValueOf(sum->operands[1], variable);
  if (!isValueOf(sum->operands[swapped ? 1 : 0], variable)) return std::nullopt;

  Step step{variable, convert(promoted(variable->type), sum->operands[swapped ? 0 : 1]), sum->op == Op::Sub,
            sum->type == variable->type && isSigned(sum->type), position};
  if (hasLoad(step.amount) || !isInvariant(step.amount, body)) return std::nullopt;
  const std::optional<int64_t> known = integerValue(step.amount);
  // A huge unsigned step counts down by wrapping around.
  if (known && (*known == 0 || *known <= INT32_MIN || *known > INT32_MAX)) return std::nullopt;
  if (known && *known < 0) {
    step.amount = operate(Op::Neg, step.amount);
    step.descends = !step.descends;
  }
  const std::span<const Stmt> earlier = std::span(body).first(position), later = std::span(body).subspan(position + 1);
  if (disturbs(earlier, ref(variable)) || disturbs(later, ref(variable))) return std::nullopt;
  step.isReadAfterwards = std::ranges::any_of(later, [&](const Stmt &stmt) { return touches(stmt, variable); });
  return step;
}

Op mirrored(Op op) {
  switch (op) {
  case Op::Lt: return Op::Gt;
  case Op::Le: return Op::Ge;
  case Op::Gt: return Op::Lt;
  case Op::Ge: return Op::Le;
  default: return op;
  }
}

/// The same test with `<` for `<=`.
Test strict(const Test &test) {
  return test.op == Op::Le ? Test{Op::Lt, plus(test.bound, integer(test.bound->type, 1))} : test;
}

/// An int counter's bound in 64 bits, where nothing that is added to it can overflow.
Test widened(const Test &test) { return {test.op, convert(Type::I64, test.bound)}; }

/// `counter + e op bound` or `e - counter op bound`, in int.
std::optional<Test> asShiftedTest(const Expr &sum, const Test &test, const Var &counter) {
  if (counter->type != Type::I32 || sum->type != Type::I32 || (sum->op != Op::Add && sum->op != Op::Sub))
    return std::nullopt;
  const bool counterFirst = isValueOf(sum->operands[0], counter);
  if (!counterFirst && !isValueOf(sum->operands[1], counter)) return std::nullopt;
  const Expr bound = widened(test).bound, other = convert(Type::I64, sum->operands[counterFirst ? 1 : 0]);
  if (sum->op == Op::Add) return Test{test.op, minus(bound, other)};
  return counterFirst ? Test{test.op, plus(bound, other)} : Test{mirrored(test.op), minus(other, bound)};
}

std::optional<Test> asTest(const Expr &condition, const Var &counter) {
  const std::vector<Expr> &operands = condition->operands;
  if (condition->op == Op::LogicalAnd) {
    auto left = asTest(operands[0], counter), right = asTest(operands[1], counter);
    const bool areSigned = left && right && isSigned(left->bound->type) && isSigned(right->bound->type);
    if (areSigned && counter->type == Type::I32 && (left->op != right->op || left->bound->type != right->bound->type)) {
      left = strict(widened(*left));
      right = strict(widened(*right));
    }
    if (!left || !right || left->op != right->op || left->bound->type != right->bound->type) return std::nullopt;
    // The second bound is now computed even where the first test fails.
    const bool mayTrap = hasLoad(right->bound);
    if (mayTrap || (left->op != Op::Lt && left->op != Op::Le)) return std::nullopt;
    return Test{left->op, operate(Op::Min, left->bound, right->bound)};
  }
  if (!isComparison(condition->op)) return std::nullopt;
  if (isValueOf(operands[0], counter)) return Test{condition->op, operands[1]};
  if (isValueOf(operands[1], counter)) return Test{mirrored(condition->op), operands[0]};
  if (auto shifted = asShiftedTest(operands[0], {condition->op, operands[1]}, counter)) return shifted;
  return asShiftedTest(operands[1], {mirrored(condition->op), operands[0]}, counter);
}

/// Whether `expr` lies in [0, INT_MAX], as far as is plain to see.
bool isSmallNatural(const Expr &expr) {
  if (const auto known = integerValue(expr)) return *known >= 0 && *known <= INT32_MAX;
  if (expr->op == Op::Cast && isInteger(expr->type) && sizeOf(expr->type) >= 4)
    return isSmallNatural(expr->operands[0]);
  return isBuiltin(expr->op);
}

/// For a counter that is converted before it is compared with `bound`.
std::optional<Range> mixedRange(const Step &step, const Expr &start, const Expr &bound) {
  const Type type = step.variable->type, wide = bound->type;
  if (sizeOf(type) < 4) {
    // With a larger step a narrow counter could wrap around and still end.
    if (wide != Type::I32 || integerValue(step.amount) != 1) return std::nullopt;
    return Range{convert(wide, start), bound, step.amount};
  }
  // Where the counter keeps its value, a bound above its type's range would never be reached.
  if (isSigned(wide)) {
    if (sizeOf(wide) == sizeOf(type)) return std::nullopt;
    const Expr lowest = integer(wide, isSigned(type) ? INT32_MIN : 0);
    return Range{start, convert(type, operate(Op::Max, bound, lowest)), step.amount};
  }
  const bool staysNatural = isSmallNatural(start) && isSmallNatural(step.amount) &&
                            (step.cannotWrap || (isSmallNatural(bound) && bound->op != Op::Constant));
  if (!isSigned(type) || staysNatural) return Range{start, convert(type, bound), step.amount};
  // A negative counter compares as a large one, and ends the loop.
  const Type counter = integerType(sizeOf(type), false);
  const Expr end = counter == wide ? bound : operate(Op::Min, bound, integer(wide, int64_t{1} << 31));
  return Range{convert(counter, start), convert(counter, end), convert(counter, step.amount)};
}

std::optional<Range> ascendingRange(const Step &step, const Expr &start, const Test &test) {
  const auto [op, bound] = strict(test);
  const bool sameType = bound->type == step.variable->type;
  if (op == Op::Ne) {
    const std::optional<int64_t> amount = integerValue(step.amount);
    if (!sameType || !amount || (amount != 1 && !step.cannotWrap)) return std::nullopt;
    // An unsigned counter may wrap around on its way to the bound.
    if (!step.cannotWrap && integerValue(start) != 0) {
      if (isSigned(bound->type)) return std::nullopt;
      return Range{integer(bound->type, 0), minus(bound, start), step.amount, Range::Mapping::AboveStart};
    }
  } else if (op != Op::Lt) {
    return std::nullopt;
  }
  return sameType ? Range{start, bound, step.amount} : mixedRange(step, start, bound);
}

std::optional<Range> descendingRange(const Step &step, const Expr &start, const Test &test) {
  const auto &[op, bound] = test;
  const Type type = step.variable->type;
  if (bound->type != type) return std::nullopt;
  const Expr zero = integer(type, 0);
  const bool byOne = integerValue(step.amount) == 1;
  if (!isSigned(type)) {
    if (op == Op::Ge && integerValue(bound).value_or(0) > 0)
      return descendingRange(step, start, {Op::Gt, minus(bound, integer(type, 1))});
    const bool toZero = integerValue(bound) == 0;
    if (!byOne || (op != Op::Gt && (op != Op::Ne || !toZero))) return std::nullopt;
    const Expr trips = toZero ? start : minus(operate(Op::Max, start, bound), bound);
    return Range{zero, trips, step.amount, Range::Mapping::BelowStart};
  }
  if (!step.cannotWrap || (op != Op::Gt && op != Op::Ge && (op != Op::Ne || !byOne))) return std::nullopt;
  const Expr last = integer(type, op == Op::Ge ? 1 : 0);
  // The distance could overflow, and so could a negation, but -1 - x cannot.
  const Expr beyond = minus(last, bound), top = integer(type, -1);
  if (integerValue(bound) && (integerValue(start) || (byOne && integerValue(beyond) >= 0)))
    return Range{zero, plus(start, beyond), step.amount, Range::Mapping::BelowStart};
  return Range{minus(top, start), minus(plus(top, last), bound), step.amount, Range::Mapping::Complemented};
}

/// For a loop whose first trip is not tested. Nothing if a test that fails there could hold after it.
std::optional<Range> withOneTrip(Range range, const Step &step, const Test &test) {
  const auto begin = integerValue(range.begin), end = integerValue(range.end);
  if (begin && end && *begin >= 0 && *begin < *end) return range;
  if (!step.cannotWrap || !integerValue(step.amount) || test.bound->type != step.variable->type) return std::nullopt;
  range.end = operate(Op::Max, range.end, plus(range.begin, integer(range.begin->type, 1)));
  return range;
}

/// Rewrites one While loop. `before` holds the statements that precede it in its block.
class Recognizer {
public:
  Recognizer(Block &before, const TestedLoop &tested, Location location, VarSet &temporaries)
      : before_(before), loop_(tested.loop), makesOneTrip_(tested.makesOneTrip), location_(std::move(location)),
        temporaries_(temporaries) {}

  std::optional<For> run() {
    if (breaks(loop_.body)) return std::nullopt;
    for (size_t position = loop_.body.size(); position-- > 0;) {
      const std::optional<Step> step = asStep(loop_.body, position);
      if (!step) continue;
      std::optional<Test> test = asTest(loop_.condition, step->variable);
      if (!test || !isInvariant(test->bound, loop_.body)) continue;
      if (hasLoad(test->bound)) test->bound = named(step->variable->name + "_end", test->bound);
      const Expr start = startOf(step->variable);
      auto range = step->descends ? descendingRange(*step, start, *test) : ascendingRange(*step, start, *test);
      if (range && makesOneTrip_) range = withOneTrip(*range, *step, *test);
      if (range) return build(*step, start, *range);
    }
    return std::nullopt;
  }

private:
  Expr named(std::string name, const Expr &value) {
    const Var variable = makeLocal(std::move(name), value->type);
    temporaries_.insert(variable);
    before_.push_back({Declare{variable, value}, location_});
    return ref(variable);
  }

  /// The variable's value on entry, as an expression that the loop does not change.
  Expr startOf(const Var &variable) {
    for (size_t i = before_.size(); i-- > 0;) {
      const Stmt &stmt = before_[i];
      if (declaredBy(stmt) != variable && !disturbs(stmt, ref(variable))) continue;
      const auto *declare = stmt.as<Declare>();
      const auto *assign = stmt.as<Assign>();
      const Expr value = declare ? declare->value : assign ? assign->value : nullptr;
      if (value && !hasLoad(value) && !disturbs(std::span(before_).subspan(i), value) && !disturbs(loop_.body, value))
        return value;
      break;
    }
    return named(variable->name + "_start", ref(variable));
  }

  For build(const Step &step, const Expr &start, const Range &range) {
    const Var &variable = step.variable;
    const Type type = range.begin->type;
    const bool direct = range.mapping == Range::Mapping::Converted && type == variable->type;
    For loop{makeLocal(variable->name + (direct ? "" : "_count"), type), range.begin, range.end, range.step,
             loop_.body};
    const Expr counter = ir::ref(loop.counter);
    if (step.isReadAfterwards) nameNewValue(step, loop.body);
    Block head;
    if (direct)
      substitute(loop.body, {{variable, counter}});
    else if (range.mapping == Range::Mapping::Converted)
      derive(variable, convert(variable->type, counter), head, loop.body);
    else if (range.mapping == Range::Mapping::AboveStart)
      derive(variable, plus(start, counter), head, loop.body);
    else
      derive(variable, minus(range.mapping == Range::Mapping::Complemented ? integer(type, -1) : start, counter), head,
             loop.body);
    if (integerValue(range.step) == 1) deriveCompanions(step, minus(counter, range.begin), head, loop.body);
    loop.body.insert(loop.body.begin(), head.begin(), head.end());
    return loop;
  }

  /// Afterwards the body reads the variable only as it was before its step.
  static void nameNewValue(const Step &step, Block &body) {
    const auto update = body.begin() + static_cast<std::ptrdiff_t>(step.position);
    const Var stepped = makeLocal(step.variable->name, step.variable->type);
    Block later(update + 1, body.end());
    substitute(later, {{step.variable, ref(stepped)}});
    std::ranges::move(later, update + 1);
    body.insert(update, {Declare{stepped, update->as<Assign>()->value}, update->location});
  }

  void derive(const Var &variable, const Expr &value, Block &head, Block &body) const {
    const Var copy = makeLocal(variable->name, variable->type);
    head.push_back({Declare{copy, value}, location_});
    substitute(body, {{variable, ref(copy)}});
  }

  /// Whether a statement was written on the loop's own line, before its body.
  bool isInHeader(size_t position) const {
    const Location &where = loop_.body[position].location, &first = loop_.body[0].location;
    return where.line == location_.line && (first.line != where.line || where.column < first.column);
  }

  /// Gives a closed form to the other counters of a for header, and to pointers that advance on every trip.
  void deriveCompanions(const Step &primary, const Expr &trips, Block &head, Block &body) {
    for (size_t position = loop_.body.size(); position-- > 0;) {
      if (!loop_.body[position].as<Assign>()) return;
      const std::optional<Step> step = asStep(loop_.body, position);
      if (!step || step->isReadAfterwards || position == primary.position) continue;
      const Var &variable = step->variable;
      const bool isRead = std::ranges::any_of(std::span(loop_.body).first(position),
                                              [&](const Stmt &stmt) { return touches(stmt, variable); });
      const bool wraps = isSigned(variable->type) && !step->cannotWrap;
      if (!isRead || wraps || sizeOf(variable->type) < 4 || (!isInHeader(position) && variable->type != Type::I64))
        continue;
      const Expr start = startOf(variable), distance = times(convert(variable->type, trips), step->amount);
      derive(variable, step->descends ? minus(start, distance) : plus(start, distance), head, body);
    }
  }

  Block &before_;
  const While &loop_;
  bool makesOneTrip_;
  Location location_;
  VarSet &temporaries_;
};

/// Leaves the block as it is if the loop does not count.
bool appendAsCounted(Block &block, const Stmt &stmt, const UnrollingHints &hints, VarSet &temporaries) {
  const TestedLoop tested = withTestInCondition(*stmt.as<While>());
  const size_t size = block.size();
  append(block, tested.before);
  std::optional<For> loop = Recognizer(block, tested, stmt.location, temporaries).run();
  if (!loop) {
    block.erase(block.begin() + static_cast<std::ptrdiff_t>(size), block.end());
    return false;
  }
  if (const auto hint = hints.find(stmt.location.text()); hint != hints.end()) loop->unrolling = hint->second;
  block.push_back({std::move(*loop), stmt.location});
  append(block, tested.after);
  return true;
}

} // namespace

void recognizeCountedLoops(Block &body, const UnrollingHints &hints, VarSet &temporaries) {
  editEachBlock(body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      if (auto *loop = stmt.as<While>()) absorbLeadingBreak(*loop);
      if (!stmt.as<While>() || !appendAsCounted(result, stmt, hints, temporaries)) result.push_back(std::move(stmt));
    }
    block = std::move(result);
  });
}

} // namespace warpsmith::structure

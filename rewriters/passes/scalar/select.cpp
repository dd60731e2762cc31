#include "rewriters/passes/scalar/select.h"

#include "rewriters/analyses/data_flow.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/simplify.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A local or an element of a private array, and what a statement puts there.
struct Move {
  Expr place;
  Expr value;
};

std::optional<Move> asMove(const Stmt &stmt) {
  if (const auto *assign = stmt.as<Assign>()) return Move{ref(assign->variable), assign->value};
  const auto *store = stmt.as<Store>();
  if (!store || store->target->variable->storage != Storage::Private) return std::nullopt;
  return Move{store->target, store->value};
}

class SwapMatcher {
public:
  explicit SwapMatcher(const Facts &known) : known_(known) {}

  /// The two places, if the block does nothing but exchange them.
  std::optional<std::pair<Expr, Expr>> exchanged(const Block &block) {
    std::vector<Move> moves;
    for (const Stmt &stmt : block) {
      if (const auto *declare = stmt.as<Declare>(); declare && declare->value && moves.empty()) {
        saved_[declare->variable] = substitute(declare->value, saved_);
        continue;
      }
      const auto move = asMove(stmt);
      // Once the first place is overwritten, only a saved copy has its old value.
      if (!move || (!moves.empty() && !isSavedCopy(move->value))) return std::nullopt;
      moves.push_back({move->place->op == Op::Load ? substitute(move->place, saved_) : move->place,
                       substitute(move->value, saved_)});
    }
    if (moves.size() != 2 || !holds(moves[0].value, moves[1].place) || !holds(moves[1].value, moves[0].place))
      return std::nullopt;
    return std::pair(moves[0].place, moves[1].place);
  }

  /// Whether `value` is what the place holds, in any type that keeps it.
  bool holds(Expr value, const Expr &place) const {
    while (value->op == Op::Cast && isInteger(value->type) && facts::Interval::of(place->type).fits(value->type))
      value = value->operands[0];
    if (value->op != Op::Load || place->op != Op::Load) return same(value, place);
    return value->variable == place->variable && value->type == place->type && known_.isStable(value->operands[0]) &&
           known_.offsetOf(value) == known_.offsetOf(place);
  }

private:
  bool isSavedCopy(const Expr &value) const {
    return value->op == Op::Cast ? isSavedCopy(value->operands[0])
                                 : value->op == Op::Variable && saved_.contains(value->variable);
  }

  const Facts &known_;
  VarMap<Expr> saved_;
};

Stmt moveTo(const Expr &place, const Var &source) { return assignmentTo(place, cast(place->type, ref(source))); }

std::optional<Block> asMinMax(const If &branch, const Facts &known) {
  const std::optional<Ordering> test = asOrdering(branch.condition);
  if (!test || !isInteger(test->lesser->type) || !branch.otherwise.empty()) return std::nullopt;
  SwapMatcher matcher(known);
  auto places = matcher.exchanged(branch.then);
  if (!places || !isInteger(places->first->type) || places->first->type != places->second->type) return std::nullopt;
  // The place that held the greater value when the test passed ends up with the lesser.
  const auto &[lesser, greater, isStrict] = *test;
  if (!matcher.holds(greater, places->first)) std::swap(places->first, places->second);
  if (!matcher.holds(greater, places->first) || !matcher.holds(lesser, places->second)) return std::nullopt;
  const Var low = makeLocal("low", greater->type), high = makeLocal("high", greater->type);
  return Block{Stmt{Declare{low, least(greater, lesser)}}, Stmt{Declare{high, greatest(greater, lesser)}},
               moveTo(places->first, low), moveTo(places->second, high)};
}

/// More would cost a warp that takes one side more than diverging does.
constexpr size_t kLongestArm = 4;

/// Whether it may run where the original would not have.
bool isHarmless(const Stmt &stmt) {
  const auto isRisky = [](const Expr &node) {
    const bool mayOverflow =
        isSigned(node->type) && (node->op == Op::Add || node->op == Op::Sub || node->op == Op::Mul ||
                                 node->op == Op::Shl || node->op == Op::Neg);
    const bool mayNotFit = node->op == Op::Cast && isInteger(node->type) && isFloat(node->operands[0]->type);
    return node->op == Op::Load || isCostly(node) || isPartial(node) || mayOverflow || mayNotFit;
  };
  return (stmt.as<Assign>() || (stmt.as<Declare>() && !isMemory(declaredBy(stmt)))) && !anyNode({stmt}, isRisky);
}

std::optional<Block> asSelects(const Stmt &stmt, const Facts &known) {
  const If &branch = *stmt.as<If>();
  const auto isShort = [](const Block &arm) {
    return arm.size() <= kLongestArm && std::ranges::all_of(arm, isHarmless);
  };
  const bool testsData = anyNode(known.expand(branch.condition), [&](const Expr &node) {
    return node->op == Op::Load || (isFloat(node->type) && node->variable && node->variable->storage == Storage::Local);
  });
  if (!testsData || !isShort(branch.then) || !isShort(branch.otherwise)) return std::nullopt;
  const Var taken = makeLocal("taken", Type::Bool);
  Block code{Stmt{Declare{taken, branch.condition}, stmt.location}};
  for (const Block *arm : {&branch.then, &branch.otherwise}) {
    const Expr test = arm == &branch.then ? ir::ref(taken) : negate(ir::ref(taken));
    for (Stmt inner : *arm) {
      if (auto *assign = inner.as<Assign>()) assign->value = select(test, assign->value, ir::ref(assign->variable));
      code.push_back(std::move(inner));
    }
  }
  return code;
}

} // namespace

void branchesToSelects(Program &program) {
  const Facts known = program.facts();
  bool found = false;
  editEachBlock(program.nest.body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      auto selects = stmt.as<If>() ? asSelects(stmt, known) : std::nullopt;
      found |= selects.has_value();
      append(result, selects ? std::move(*selects) : Block{std::move(stmt)});
    }
    block = std::move(result);
  });
  if (!found) return;
  program.log.note(Rewrite::Select, "branches");
  simplify(program);
}

void swapsToMinMax(Program &program) {
  const Facts known = program.facts();
  bool found = false;
  editEachBlock(program.nest.body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      auto network = stmt.as<If>() ? asMinMax(*stmt.as<If>(), known) : std::nullopt;
      found |= network.has_value();
      append(result, network ? std::move(*network) : Block{std::move(stmt)});
    }
    block = std::move(result);
  });
  if (!found)
    return program.log.decline(Rewrite::Select, "no branch swaps two integers into order, or only sets a few scalars");
  program.log.note(Rewrite::Select);
  simplify(program);
}

} // namespace warpsmith::rewrite

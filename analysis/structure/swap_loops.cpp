// One trip is run on an unknown value of the place, once with the swap succeeding and once with it failing.
#include "analysis/structure/swap_loops.h"

#include "analysis/ir/algebra.h"
#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"
#include "analysis/structure/dead_code.h"

#include <algorithm>
#include <utility>

namespace warpsmith::structure {
namespace {

using namespace ir;

Expr bitsOf(const Expr &node) { return isBitCast(node) ? bitsOf(node->operands[0]) : node; }

class Trip {
public:
  Trip(const While &loop, bool succeeds) : succeeds_(succeeds) {
    isUnderstood = run({Stmt{If{loop.condition, loop.body, {Stmt{Break{}}}}}});
  }

  /// Over the values that variables had before the trip: what must hold for it to swap, and the swap.
  Expr guard;
  std::optional<Effect> swap;
  VarMap<Expr> values;
  bool isUnderstood = false, leaves = false;

private:
  static bool justLeaves(const Block &block) { return block.size() == 1 && block[0].as<Break>(); }

  bool run(const Block &block) {
    for (const Stmt &stmt : block) {
      if (leaves) break;
      const Var target = stmt.as<Declare>() || stmt.as<Assign>() ? setBy(stmt) : nullptr;
      const std::vector<Expr> read = expressionsOf(stmt);
      const auto *effect = stmt.as<Effect>();
      if (stmt.as<Break>()) {
        leaves = true;
      } else if (target && !isMemory(target) && std::ranges::none_of(read, hasLoad)) {
        if (!read.empty()) values[target] = substitute(read[0], values);
      } else if (effect && effect->name == "atomicCAS" && !swap) {
        swap = *effect;
        swap->target = substitute(effect->target, values);
        for (Expr &argument : swap->arguments) argument = substitute(argument, values);
      } else if (!stmt.as<If>() || !branch(*stmt.as<If>())) {
        return false;
      }
    }
    return true;
  }

  bool branch(const If &choice) {
    Expr test = substitute(choice.condition, values);
    bool holds = true;
    for (; test->op == Op::Not; test = test->operands[0]) holds = !holds;
    if (const std::optional<int64_t> known = integerValue(test))
      return run((*known != 0) == holds ? choice.then : choice.otherwise);
    if (!swap) {
      if (guard || hasLoad(test) || justLeaves(choice.then) == justLeaves(choice.otherwise)) return false;
      const bool staysIfTrue = justLeaves(choice.otherwise);
      guard = staysIfTrue == holds ? test : unary(Op::Not, test);
      return run(staysIfTrue ? choice.then : choice.otherwise);
    }
    // Floats would be compared by value, which is not what the swap did.
    if (!swap->result || (test->op != Op::Eq && test->op != Op::Ne) || !isInteger(test->operands[0]->type))
      return false;
    const std::set<Expr, ByStructure> sides{bitsOf(test->operands[0]), bitsOf(test->operands[1])};
    return sides.contains(ir::ref(swap->result)) && sides.contains(bitsOf(swap->arguments[0])) &&
           run((succeeds_ == (test->op == Op::Eq)) == holds ? choice.then : choice.otherwise);
  }

  bool succeeds_;
};

/// The atomic's name and its argument, if that is what the trip does to `seen`.
std::optional<std::pair<std::string, Expr>> updateOf(const Trip &trip, const Expr &seen) {
  const auto isSeen = [&](const Expr &node) { return isFloat(node->type) && same(bitsOf(node), seen); };
  Expr stored = bitsOf(trip.swap->arguments[1]), guard = trip.guard;
  // Swapping in what was seen is the same as not swapping.
  if (!guard && stored->op == Op::Select && same(bitsOf(stored->operands[2]), seen)) {
    guard = stored->operands[0];
    stored = bitsOf(stored->operands[1]);
  }
  if (guard) {
    const std::optional<Ordering> order = asOrdering(guard);
    if (!order || !order->isStrict || !isFloat(stored->type)) return std::nullopt;
    if (same(order->lesser, stored) && isSeen(order->greater)) return std::pair(std::string(kAtomicLess), stored);
    if (same(order->greater, stored) && isSeen(order->lesser)) return std::pair(std::string(kAtomicGreater), stored);
    return std::nullopt;
  }
  if (stored->operands.size() != 2 || isSeen(stored->operands[0]) == isSeen(stored->operands[1])) return std::nullopt;
  const Expr &given = stored->operands[isSeen(stored->operands[0]) ? 1 : 0];
  if (stored->op == Op::Add) return std::pair(std::string(stored->type == Type::F64 ? "atomicAdd" : kAtomicSum), given);
  if (stored->name == "fminf" || stored->name == "fmin") return std::pair(std::string(kAtomicFmin), given);
  if (stored->name == "fmaxf" || stored->name == "fmax") return std::pair(std::string(kAtomicFmax), given);
  return std::nullopt;
}

/// Whether the variable is set to what the place holds, just before the loop. An atomic that only reads it is removed.
bool takeFirstLook(Block &block, size_t at, Var seen, const Expr &place) {
  const auto isPlace = [&](const Expr &load) {
    return load->op == Op::Load && load->variable == place->variable && load->unit == place->unit &&
           sizeOf(load->type) == sizeOf(place->type) && same(load->operands[0], place->operands[0]);
  };
  while (at-- > 0) {
    Stmt &stmt = block[at];
    const auto *look = stmt.as<Effect>();
    if (look) {
      const bool onlyReads = look->result == seen && look->name.starts_with("atomicOr") && isPlace(look->target) &&
                             integerValue(look->arguments[0]) == 0;
      if (onlyReads) stmt.node = Declare{seen, look->target};
      return onlyReads;
    }
    const std::vector<Expr> read = expressionsOf(std::as_const(stmt));
    if (!stmt.as<Declare>() && (!stmt.as<Assign>() || setBy(stmt) != seen)) return false;
    if (setBy(stmt) != seen) continue;
    if (read.empty() || bitsOf(read[0])->op != Op::Variable) return !read.empty() && isPlace(bitsOf(read[0]));
    seen = bitsOf(read[0])->variable;
  }
  return false;
}

/// `whole` is the kernel's body, in which nothing else may need the loop's variables.
void closeLoop(Block &block, size_t at, const Block &whole) {
  const While &loop = *block[at].as<While>();
  const Trip won(loop, true), lost(loop, false);
  if (!won.isUnderstood || !lost.isUnderstood || !lost.swap || !lost.swap->result || lost.leaves) return;
  const Expr seen = bitsOf(lost.swap->arguments[0]), &place = lost.swap->target;
  const auto learnsResult = [&](const Trip &trip) {
    return trip.values.contains(seen->variable) &&
           same(bitsOf(trip.values.at(seen->variable)), ir::ref(trip.swap->result));
  };
  if (seen->op != Op::Variable || !learnsResult(lost)) return;
  const auto update = updateOf(lost, seen);
  // Only behind a test does it no harm to try again after a success.
  if (!update || (!won.leaves && !(lost.guard && learnsResult(won)))) return;
  const VarSet changed = changedIn(loop.body);
  if (mentions(update->second, changed) || mentions(place->operands[0], changed) || hasLoad(place->operands[0])) return;
  const auto usesIn = [&](const Block &code) {
    int uses = 0;
    forEachNode(code, [&](const Expr &node) {
      uses += node->op == Op::Variable && !isMemory(node->variable) && changed.contains(node->variable);
    });
    return uses;
  };
  if (usesIn(whole) != usesIn({block[at]}) || (!takeFirstLook(block, at, seen->variable, place) && lost.guard)) return;
  block[at].node = Effect{.kind = EffectKind::Atomic,
                          .name = update->first,
                          .target = load(update->second->type, place->variable, place->operands[0], place->unit),
                          .arguments = {update->second}};
}

Block loopFor(const Effect &atomic) {
  const bool isWide = atomic.target->type == Type::F64;
  const Type type = isWide ? Type::U64 : Type::U32, converted = isWide ? Type::I64 : Type::U32;
  const Var given = makeLocal("given", atomic.target->type), index = makeLocal("at", atomic.target->operands[0]->type);
  const Var seen = makeLocal("seen", type), wanted = makeLocal("wanted", type), found = makeLocal("found", type);
  const Expr place = load(type, atomic.target->variable, ir::ref(index), atomic.target->unit);
  const Expr value =
      call(given->type, isWide ? "__longlong_as_double" : "__uint_as_float", {cast(converted, ir::ref(seen))});
  const Expr updated = isFloatExtreme(atomic) ? extremeOf(atomic, value, ir::ref(given)) : value + given;
  const Expr bits = call(converted, isWide ? "__double_as_longlong" : "__float_as_uint", {updated});
  Block trip{Stmt{Declare{wanted, cast(type, bits)}}};
  // What was seen may be stale. Only an extreme that changes nothing then would change nothing later.
  if (isFloatExtreme(atomic)) trip.push_back(Stmt{If{eq(wanted, seen), {Stmt{Break{}}}, {}}});
  append(trip, {Stmt{Effect{EffectKind::Atomic, "atomicCAS", found, place, {ir::ref(seen), ir::ref(wanted)}}},
                Stmt{If{eq(found, seen), {Stmt{Break{}}}, {}}}, Stmt{Assign{seen, ir::ref(found)}}});
  return {Stmt{Declare{given, atomic.arguments[0]}}, Stmt{Declare{index, atomic.target->operands[0]}},
          Stmt{Declare{seen, place}}, Stmt{While{boolean(true), trip}}};
}

} // namespace

bool isFloatExtreme(const Effect &atomic) {
  return std::ranges::count(std::array{kAtomicFmin, kAtomicFmax, kAtomicLess, kAtomicGreater}, atomic.name) > 0;
}

bool dependsOnOrder(const Effect &atomic) {
  return atomic.target && isFloat(atomic.target->type) && atomic.name != kAtomicFmin && atomic.name != kAtomicFmax;
}

Expr extremeOf(const Effect &atomic, const Expr &found, const Expr &given) {
  if (atomic.name == kAtomicLess || atomic.name == kAtomicGreater)
    return select(atomic.name == kAtomicLess ? lt(given, found) : gt(given, found), given, found);
  return call(found->type,
              std::string(atomic.name == kAtomicFmin ? "fmin" : "fmax") + (found->type == Type::F32 ? "f" : ""),
              {found, given});
}

void closeSwapLoops(Block &body) {
  const auto swaps = [](const Stmt &stmt) { return stmt.as<Effect>() && stmt.as<Effect>()->name == "atomicCAS"; };
  if (!anyStmt(body, swaps)) return;
  removeDeadCode(body);
  editEachBlock(body, [&](Block &block) {
    for (size_t at = 0; at < block.size(); ++at)
      if (block[at].as<While>()) closeLoop(block, at, body);
  });
  removeDeadCode(body);
}

void openSwapLoops(Block &body) {
  editEachBlock(body, [](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      const auto *atomic = stmt.as<Effect>();
      const bool isLoop = atomic && (isFloatExtreme(*atomic) || atomic->name == kAtomicSum);
      append(result, isLoop ? loopFor(*atomic) : Block{std::move(stmt)});
    }
    block = std::move(result);
  });
}

} // namespace warpsmith::structure

#include "rewriters/passes/scalar/sorts.h"

#include "analysis/structure/arithmetic.h"
#include "rewriters/analyses/ranks.h"
#include "rewriters/passes/scalar/network.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>
#include <cfloat>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool isLoop(const Stmt &stmt) { return stmt.as<For>() || stmt.as<While>(); }

Expr elementOf(const Var &array, int index) {
  return load(array->type, array, integer(Type::I32, index), sizeOf(array->type));
}

/// The only memory that the loop touches, if that is a local array which it changes.
Var rearrangedBy(const Stmt &loop) {
  VarSet used = mentionedIn({loop});
  std::erase_if(used, [](const Var &variable) { return !isMemory(variable); });
  const Var array = used.size() == 1 ? *used.begin() : nullptr;
  const bool suits = array && array->storage == Storage::Private && !array->isSeldomUsed &&
                     (isInteger(array->type) || array->type == Type::F32);
  return suits && changedIn({loop}).contains(array) ? array : nullptr;
}

/// The loop with the statements just before it that set its variables to constants.
Block withSetUp(const Block &block, size_t position) {
  const auto setsConstant = [](const Stmt &stmt) {
    const bool sets = stmt.as<Assign>() || (stmt.as<Declare>() && !isMemory(declaredBy(stmt)));
    return sets &&
           std::ranges::all_of(expressionsOf(stmt), [](const Expr &value) { return integerValue(value).has_value(); });
  };
  const auto end = block.begin() + static_cast<ptrdiff_t>(position);
  auto begin = end;
  while (begin != block.begin() && setsConstant(begin[-1])) --begin;
  return {begin, end + 1};
}

Block printed(const Network &network, const Var &array, const std::vector<int> &elements) {
  const Type type = structure::promoted(array->type);
  const auto extreme = [&](Op op, const Comparator &step) {
    const Expr a = cast(type, elementOf(array, elements[step.low])),
               b = cast(type, elementOf(array, elements[step.high]));
    return isFloat(type) ? call(type, op == Op::Min ? "fminf" : "fmaxf", {a, b}) : binary(op, a, b);
  };
  const auto set = [&](int wire, const Expr &value) {
    return Stmt{Store{elementOf(array, elements[wire]), cast(array->type, value)}};
  };
  Block code;
  for (const Comparator &step : network.comparators) {
    if (!step.setsLow || !step.setsHigh) {
      code.push_back(step.setsLow ? set(step.low, extreme(Op::Min, step)) : set(step.high, extreme(Op::Max, step)));
      continue;
    }
    const Var low = makeLocal("low", type);
    append(code, {Stmt{Declare{low, extreme(Op::Min, step)}}, set(step.high, extreme(Op::Max, step)),
                  set(step.low, ref(low))});
  }
  return code;
}

/// Leaves each element of `wanted` with the value of its rank among `elements`.
Block selection(const Var &array, const std::vector<int> &elements, const std::map<int, int> &wanted) {
  std::set<int> ranks;
  for (const auto &entry : wanted) ranks.insert(entry.second);
  const Network network = selectionNetwork(static_cast<int>(elements.size()), ranks);
  Block code = printed(network, array, elements), stores;
  for (const auto &[element, rank] : wanted) {
    const int source = elements[network.wires.at(rank)];
    if (source == element) continue;
    const Var value = makeLocal("ranked", array->type);
    code.push_back(Stmt{Declare{value, elementOf(array, source)}});
    stores.push_back(Stmt{Store{elementOf(array, element), ref(value)}});
  }
  append(code, std::move(stores));
  return code;
}

/// Where NaNs, negative zeros and flushed denormals end up depends on the method, so the user's loop sorts those. It
/// gets a copy, since its indices would keep the array out of registers.
Stmt forOrdinaryFloats(Block network, Stmt loop, const Var &array, const std::vector<int> &elements,
                       const std::map<int, int> &wanted) {
  const Var copy = makeVariable({.name = array->name + "_copy",
                                 .type = array->type,
                                 .storage = Storage::Private,
                                 .count = elements.back() + 1,
                                 .isSeldomUsed = true});
  Block fallback{Stmt{Declare{copy}}}, sort{std::move(loop)};
  Expr areOrdinary = boolean(true);
  for (const int element : elements) {
    const Expr value = elementOf(array, element);
    const Expr isNormal = ge(call(Type::F32, "fabsf", {value}), constant(Scalar::ofFloat(Type::F32, FLT_MIN)));
    const Expr isZero = eq(call(Type::I32, "__float_as_int", {value}), 0);
    areOrdinary = both(areOrdinary, either(isNormal, isZero));
    fallback.push_back(Stmt{Store{elementOf(copy, element), value}});
  }
  rename(sort, {{array, copy}});
  editEachStmt(sort, [](Stmt &stmt) {
    if (auto *counted = stmt.as<For>()) counted->unrolling = Unrolling::Never;
  });
  append(fallback, std::move(sort));
  for (const auto &entry : wanted)
    fallback.push_back(Stmt{Store{elementOf(array, entry.first), elementOf(copy, entry.first)}});
  return {If{areOrdinary, std::move(network), std::move(fallback)}};
}

/// Adds the elements that the statement is certain to store, if it is a store or loops of fixed length around some.
void addStored(const Stmt &stmt, const Var &array, const Facts &known, VarMap<Expr> &counters,
               std::set<int64_t> &stored) {
  if (const Expr target = targetOf(stmt); target && target->variable == array && target->type == array->type) {
    const auto offset = known.offsetOf(substitute(known.expand(target), counters)).asConstant();
    if (offset && *offset % sizeOf(array->type) == 0) stored.insert(*offset / sizeOf(array->type));
  }
  const auto *loop = stmt.as<For>();
  const int64_t trips =
      loop && changedIn(loop->body).contains(array) && counters.size() < 2 ? tripsOf(*loop).value_or(0) : 0;
  for (int64_t trip = 0; trip < std::min<int64_t>(trips, kMostSorted); ++trip) {
    counters[loop->counter] =
        integer(loop->counter->type, *integerValue(loop->begin) + trip * *integerValue(loop->step));
    for (const Stmt &inner : loop->body) addStored(inner, array, known, counters, stored);
    counters.erase(loop->counter);
  }
}

class SortReplacer {
public:
  explicit SortReplacer(Program &program) : program_(program), known_(program.facts()) {}

  bool replacedAny = false;

  /// `fresh` has the arrays that are declared anew each time that the block runs.
  void visit(Block &block, VarSet fresh) {
    for (size_t i = 0; i < block.size(); ++i) {
      if (block[i].as<Declare>()) fresh.insert(declaredBy(block[i]));
      if (std::optional<Block> code = isLoop(block[i]) ? replacementFor(block, i, fresh) : std::nullopt) {
        editEachStmt(*code, [&](Stmt &stmt) { stmt.location = block[i].location; });
        block.insert(block.erase(block.begin() + static_cast<ptrdiff_t>(i)), code->begin(), code->end());
        replacedAny = true;
      } else {
        for (Block *inner : blocksOf(block[i])) visit(*inner, isLoop(block[i]) ? VarSet() : fresh);
      }
    }
  }

private:
  /// What statements other than the loop read: variables, and elements of local arrays.
  std::vector<Expr> readsOutside(const Stmt &loop) const {
    std::set<const Stmt *> inside{&loop};
    for (const Block *body : blocksOf(loop)) forEachStmt(*body, [&](const Stmt &stmt) { inside.insert(&stmt); });
    std::vector<Expr> reads;
    const auto note = [&](const Expr &node) {
      if (node->variable) reads.push_back(node);
    };
    forEachStmt(program_.nest.body, [&](const Stmt &stmt) {
      if (inside.contains(&stmt)) return;
      const auto *store = stmt.as<Store>();
      for (const Expr &expr : store ? std::vector{store->value, store->target->operands[0]} : expressionsOf(stmt))
        forEachNode(expr, note);
    });
    return reads;
  }

  bool mayRead(const Expr &read, const Var &array, int element) const {
    if (read->variable != array) return false;
    if (read->op != Op::Load || read->type != array->type || read->unit != sizeOf(array->type)) return true;
    const facts::Interval range = known_.rangeOf(read->operands[0]);
    return range.low <= element && element <= range.high;
  }

  std::optional<Block> replacementFor(const Block &block, size_t position, const VarSet &fresh) {
    const Stmt &loop = block[position];
    const Var array = rearrangedBy(loop);
    const std::optional<Ranks> ranks = array ? ranksAfter(withSetUp(block, position), array) : std::nullopt;
    if (!ranks || ranks->size() < 3) return std::nullopt;
    const auto decline = [&](const char *reason) {
      program_.log.decline(Rewrite::Select, reason, loop.location);
      return std::nullopt;
    };
    const std::vector<Expr> reads = readsOutside(loop);
    const VarSet changed = changedIn({loop});
    if (std::ranges::any_of(
            reads, [&](const Expr &read) { return read->variable != array && changed.contains(read->variable); }))
      return decline("a variable of the sort is used elsewhere");

    std::set<int64_t> refilled;
    VarMap<Expr> counters;
    for (size_t i = 0; i < position; ++i) addStored(block[i], array, known_, counters, refilled);
    std::vector<int> elements;
    std::map<int, int> wanted;
    for (const auto &[element, rank] : *ranks) {
      elements.push_back(element);
      // The sort may run again, on what it left itself.
      const bool isLeftOver = !fresh.contains(array) && !refilled.contains(element);
      if (!isLeftOver && std::ranges::none_of(reads, [&](const Expr &read) { return mayRead(read, array, element); }))
        continue;
      if (!rank) return decline("an element may be read that the loop does not put in order");
      wanted[element] = *rank;
    }
    if (wanted.empty()) return std::nullopt;
    program_.log.note(Rewrite::Select, concat("network for ", wanted.size(), " of ", elements.size()));
    Block network = selection(array, elements, wanted);
    return isFloat(array->type) ? Block{forOrdinaryFloats(std::move(network), loop, array, elements, wanted)} : network;
  }

  Program &program_;
  Facts known_;
};

} // namespace

void sortsToNetworks(Program &program) {
  SortReplacer replacer(program);
  replacer.visit(program.nest.body, {});
  if (replacer.replacedAny) simplify(program);
}

} // namespace warpsmith::rewrite

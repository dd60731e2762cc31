#include "rewriters/passes/block/common_arrays.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/data_flow.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

bool meet(const VarSet &first, const VarSet &second) {
  return std::ranges::any_of(first, [&](const Var &variable) { return second.contains(variable); });
}

class ArraySharer {
public:
  ArraySharer(Program &program, const Facts &known, Var array)
      : program_(program), known_(known), array_(std::move(array)) {}

  /// The code that fills the array, which is taken out of the block that declares it; or why that cannot be.
  std::variant<Block, std::string> takeFilling(Block &block, bool isSure) {
    const std::vector<bool> fills = sliceOf(block);
    Block filling, rest;
    VarSet gone;
    for (size_t at = 0; at < block.size(); ++at) {
      const Block one{block[at]};
      const bool usesIt = mentionedIn(one).contains(array_) || declaredBy(block[at]) == array_;
      const bool goes = meet(mentionedIn(one), gone) || meet(changedIn(one), gone);
      const bool isEarly = std::ranges::find(fills | std::views::drop(at), true) != fills.end();
      if (!fills[at] && (goes || (usesIt && isEarly))) return "the thread uses what comes up while it is filled";
      if (fills[at]) filling.push_back(block[at]);
      if (fills[at] && (usesIt || goes))
        gone.merge(setIn(one));
      else
        rest.push_back(block[at]);
      gone.erase(array_);
    }
    const Formulas formulas(program_.nest.body);
    const VarSet own = declaredIn(filling);
    transform(filling, [&](const Expr &node) {
      return node->op == Op::Variable && !own.contains(node->variable) ? formulas.spelledOut(node) : node;
    });
    if (!isCommon(filling)) return "its contents differ between threads";
    if (!isSure && !isHarmless(filling)) return "filling it could fail where the thread does not get there";
    if (!anyNode(filling, isCostly) && !isIndexedByData(rest)) return "registers can hold it";
    block = std::move(rest);
    return filling;
  }

private:
  /// For each statement, whether the array's contents depend on it.
  std::vector<bool> sliceOf(const Block &block) const {
    std::vector<bool> fills(block.size());
    VarSet needed{array_};
    for (size_t at = block.size(); at-- > 0;) {
      const Block one{block[at]};
      fills[at] = meet(setIn(one), needed);
      if (!fills[at]) continue;
      needed.merge(mentionedIn(one));
      needed.merge(changedIn(one));
    }
    return fills;
  }

  bool isCommon(const Block &filling) {
    const VarSet own = declaredIn(filling);
    const auto differs = [&](const Expr &node) {
      const Var &variable = node->variable;
      if (!variable) return isBuiltin(node->op) || readsTexture(*node);
      if (isGlobal(variable)) return !makeUnwritten(program_, variable);
      return !own.contains(variable) && variable->storage != Storage::Parameter &&
             variable->storage != Storage::Table && variable->storage != Storage::Constant;
    };
    const auto reachesOut = [](const Stmt &stmt) { return stmt.as<Effect>() != nullptr; };
    return std::ranges::includes(own, changedIn(filling), ByCreation()) && !anyStmt(filling, reachesOut) &&
           std::ranges::none_of(filling, breaksOut) && !anyNode(filling, differs);
  }

  /// Whether it may run for any arguments.
  bool isHarmless(const Block &filling) const {
    const Facts known(filling, program_.context());
    const auto mayFail = [&](const Expr &node) {
      if (node->op != Op::Load) return isPartial(node);
      const facts::Interval offset = known.rangeOf(known.offsetOf(node));
      return isGlobal(node->variable) || offset.low < 0 ||
             offset.high + sizeOf(node->type) > node->variable->count * sizeOf(node->variable->type);
    };
    const auto mayLast = [](const Stmt &stmt) {
      return stmt.as<While>() || (stmt.as<For>() && !tripsOf(*stmt.as<For>()));
    };
    return !anyNode(filling, mayFail) && !anyStmt(filling, mayLast);
  }

  bool isIndexedByData(const Block &block) const {
    VarSet counters;
    forEachStmt(block, [&](const Stmt &stmt) {
      if (const auto *loop = stmt.as<For>(); loop && tripsOf(*loop)) counters.insert(loop->counter);
    });
    return anyNode(block, [&](const Expr &node) {
      return node->op == Op::Load && node->variable == array_ && !followsFrom(counters, node->operands[0], known_);
    });
  }

  Program &program_;
  const Facts &known_;
  Var array_;
};

/// A shared array starts with nothing in it.
Block withInitialStores(Block filling, const Var &array) {
  const int size = sizeOf(array->type);
  Block stores;
  for (size_t at = 0; at < array->initial.size(); ++at)
    stores.push_back(
        Stmt{Store{load(array->type, array, asInt(static_cast<int64_t>(at)), size), constant(array->initial[at])}});
  std::erase_if(filling, [&](const Stmt &stmt) { return declaredBy(stmt) == array; });
  append(stores, std::move(filling));
  return stores;
}

void share(Program &program, const Var &array) {
  Program trial = program;
  const Facts known = program.facts();
  std::variant<Block, std::string> outcome;
  Block body = program.nest.body;
  editEachBlock(body, [&](Block &block) {
    if (std::ranges::any_of(block, [&](const Stmt &stmt) { return declaredBy(stmt) == array; }))
      outcome = ArraySharer(trial, known, array).takeFilling(block, &block == &body);
  });
  const Var shared = allocateShared(trial, array->name, array->type, array->count);
  if (!shared) outcome = "it does not fit in shared memory";
  if (const auto *obstacle = std::get_if<std::string>(&outcome))
    return program.log.decline(Rewrite::Hoist, concat("each thread keeps its own ", array->name, ": ", *obstacle));
  Block filling = duplicate(withInitialStores(std::get<Block>(std::move(outcome)), array));
  rename(filling, {{array, shared}});
  rename(body, {{array, shared}});
  trial.nest.body = std::move(body);
  append(trial.nest.prologue, {Stmt{If{eq(rankInBlock(), 0), std::move(filling), {}}}, barrier()});
  trial.log.note(Rewrite::Hoist, array->name + " per block");
  simplify(trial);
  program = std::move(trial);
}

} // namespace

void shareCommonArrays(Program &program) {
  const VarSet changed = changedIn(program.nest.body);
  for (const Var &array : declaredIn(program.nest.body))
    if (array->storage == Storage::Private && changed.contains(array) && declaredIn(program.nest.body).contains(array))
      share(program, array);
}

} // namespace warpsmith::rewrite

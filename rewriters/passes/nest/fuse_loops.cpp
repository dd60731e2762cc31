#include "rewriters/passes/nest/fuse_loops.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/passes/nest/promote.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include "rewriters/analyses/phases.h"
#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

VarSet touchedIn(const Block &block) {
  VarSet touched = mentionedIn(block);
  touched.merge(changedIn(block));
  return touched;
}

class LoopFuser {
public:
  explicit LoopFuser(Program &program) : program_(program), known_(program.facts()) {}

  /// Memory that both of the fused loops use.
  VarSet shared;

  /// Fuses the first pair that it can, which outdates the facts.
  bool fuseOnce(Block &block) {
    for (auto first = block.begin(); first != block.end(); ++first) {
      const auto second = std::find_if(first + 1, block.end(), [](const Stmt &stmt) { return !stmt.as<Declare>(); });
      if (first->as<For>() && second != block.end() && second->as<For>() &&
          fuse(*first, Block(first + 1, second), *second)) {
        std::rotate(first, first + 1, second);
        block.erase(second);
        return true;
      }
      for (Block *inner : blocksOf(*first))
        if (fuseOnce(*inner)) return true;
    }
    return false;
  }

private:
  bool fuse(Stmt &first, const Block &between, const Stmt &second) {
    For &loop = *first.as<For>();
    For next = *second.as<For>();
    const VarSet inFirst = mentionedIn(loop.body);
    shared = mentionedIn(next.body);
    std::erase_if(shared, [&](const Var &variable) { return !isMemory(variable) || !inFirst.contains(variable); });
    if (shared.empty()) return false;
    Program trial = program_;
    if (const std::string obstacle = obstacleTo(first, between, second, trial); !obstacle.empty()) {
      program_.log.decline(Rewrite::FuseLoops, obstacle, second.location);
      return false;
    }
    program_.plan = trial.plan;
    rename(next.body, {{next.counter, loop.counter}});
    append(loop.body, std::move(next.body));
    return true;
  }

  std::string obstacleTo(const Stmt &first, const Block &between, const Stmt &second, Program &trial) const {
    const For &loop = *first.as<For>(), &next = *second.as<For>();
    const auto agree = [&](const Expr &one, const Expr &other) {
      return one->type == other->type && known_.valueOf(one) == known_.valueOf(other);
    };
    if (!agree(loop.begin, next.begin) || !agree(loop.end, next.end) || !agree(loop.step, next.step))
      return "the loops have different ranges";
    Block later = between;
    later.push_back(second);
    const VarSet usedFirst = touchedIn({first}), usedLater = touchedIn(later), usedBetween = mentionedIn(between);
    if (anyStmt({first, second}, isOpaque)) return "a call that is not modelled stands in one of the loops";
    if (anyStmt({first, second}, synchronizes)) return "a barrier or a warp operation stands in one of the loops";
    for (const bool inFirst : {true, false}) {
      for (const Var &changed : changedIn({inFirst ? first : second})) {
        for (const Var &other : inFirst ? usedLater : usedFirst) {
          if (other != changed && !makeDisjoint(trial, changed, other))
            return concat(changed->name, " may overlap ", other->name);
          if (other == changed &&
              ((inFirst && usedBetween.contains(changed)) || !staysWithinTrip(changed, loop, next, trial)))
            return concat("one loop needs all of the other's trips, for ", changed->name);
        }
      }
    }
    return "";
  }

  /// Whether both loops reach the same few elements on the same trip, and on no other.
  bool staysWithinTrip(const Var &memory, const For &loop, const For &next, Program &trial) const {
    if (!isMemory(memory) || memory->storage == Storage::Shared) return false;
    return known_.assuming(trial.plan.requiring(known_, "each trip has its own elements"), [&] {
      std::vector<std::pair<Polynomial, int>> accesses;
      for (const For *each : {&loop, &next})
        forEachNode(each->body, [&](const Expr &node) {
          if (node->op == Op::Load && node->variable == memory)
            accesses.emplace_back(known_.offsetOf(node).replaced(ir::ref(next.counter), Polynomial::of(loop.counter)),
                                  sizeOf(node->type));
        });
      const Polynomial &anchor = accesses.front().first;
      const auto slope = anchor.coefficientOf(ir::ref(loop.counter));
      VarSet varying = declaredIn(loop.body);
      varying.merge(declaredIn(next.body));
      varying.insert({loop.counter, next.counter});
      const auto isStable = [&](const Expr &atom) { return known_.isStable(atom); };
      if (!slope || !Facts::isUniform(*slope) || anchor.replaced(ir::ref(loop.counter), 0).mentions(varying) ||
          !std::ranges::all_of(anchor.atoms(), isStable))
        return false;
      int64_t low = 0, high = 0;
      for (const auto &[offset, size] : accesses) {
        const auto distance = (offset - anchor).asConstant();
        if (!distance) return false;
        low = std::min(low, *distance);
        high = std::max(high, *distance + size);
      }
      const Polynomial step = integerValue(loop.step).value_or(1);
      const int sign = trial.plan.onSample(*slope).value_or(0) < 0 ? -1 : 1;
      return known_.holdsNonNegative(*slope * step * sign - (high - low));
    });
  }

  Program &program_;
  Facts known_;
};

} // namespace

void fuseLoops(Program &program) {
  for (;;) {
    LoopFuser fuser(program);
    // The checks that a fusion adds look at the program's body, which stays whole meanwhile.
    Block body = program.nest.body;
    if (!fuser.fuseOnce(body)) break;
    program.nest.body = std::move(body);
    for (const Var &memory : fuser.shared) {
      program.log.note(Rewrite::FuseLoops, memory->name);
      if (isGlobal(memory)) promoteBuffer(program, memory);
    }
    simplify(program);
  }
  program.log.decline(Rewrite::FuseLoops, "no two neighbouring loops use the same memory");
}

} // namespace warpsmith::rewrite

// Only terms of different threads meet, which have no order. So one thread's own float sums keep their bits.
#include "rewriters/passes/late/gather.h"

#include "analysis/structure/arithmetic.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/core/block_code.h"
#include "support/text.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A fixed address is privatize's to gather, and one that follows the thread's position is never shared.
bool mayBeShared(const Effect &atomic, const Nest &nest, const Facts &known) {
  const Polynomial offset = known.residueOf(atomic.target->operands[0]);
  const auto isFixed = [](const Expr &atom) { return Facts::isUniform(atom) || atom->op == Op::BlockIdx; };
  const std::vector<Expr> positions = nest.hasAxes()
                                          ? std::vector{ir::ref(nest.axes[0].index), ir::ref(nest.axes[0].origin)}
                                          : std::vector{builtin(Op::ThreadIdx, 0)};
  return !std::ranges::all_of(offset.atoms(), isFixed) &&
         std::ranges::none_of(positions, [&](const Expr &position) { return offset.hasAtom(position); });
}

/// Returns why not, or nothing once the launcher has its checks.
std::string allowGathering(Program &program, const Facts &known, const Var &memory) {
  const Block &body = program.nest.body;
  const std::vector<const Effect *> atomics = accumulationsInto(body, memory);
  if (atomics.empty()) return "it is also read or stored, or an atomic's result is used or depends on their order";
  if (!areInterchangeable(atomics)) return "different kinds of atomics may meet at one address";
  if (std::ranges::none_of(atomics, [&](const Effect *atomic) { return mayBeShared(*atomic, program.nest, known); }))
    return "its addresses are fixed, or differ from each thread to the next";
  Program trial = program;
  if (const Var other = separateFromOthers(trial, memory, body)) return concat("it may overlap ", other->name);
  program.plan = trial.plan;
  return "";
}

Block gathered(Effect atomic, const Var &lane) {
  const Expr &index = atomic.target->operands[0];
  const Var cell = makeLocal("cell", structure::promoted(index->type)), next = makeLocal("next_cell", cell->type);
  const Var total = makeLocal("run_total", atomic.target->type), other = makeLocal("other", total->type);
  const Var present = makeLocal("present", Type::U32), round = makeLocal("round", Type::I32);
  // It has a bit for each lane whose run goes on in the next.
  const Var joined = makeLocal("joined", Type::U32);
  const Expr goesOn = both(ne(present >> lane & 2, 0), eq(next, cell)), distance = asInt(1) << round;
  const Expr span = (integer(Type::U32, 1) << distance) - 1;
  const Stmt fold{countedLoop(round, std::countr_zero<unsigned>(kWarpSize),
                              {shuffle("__shfl_down_sync", other, ir::ref(total), distance, ir::ref(present)),
                               Stmt{If{eq(joined >> lane & span, span),
                                       {Stmt{Assign{total, combinedAs(atomic, ir::ref(total), ir::ref(other))}}},
                                       {}}}})};
  Block code = flushTerm(atomic);
  append(code, {Stmt{Declare{cell, cast(cell->type, index)}}, Stmt{Declare{total, atomic.arguments[0]}},
                Stmt{Effect{EffectKind::Warp, "__activemask", present}},
                shuffle("__shfl_down_sync", next, ir::ref(cell), asInt(1), ir::ref(present)),
                vote("__ballot_sync", joined, goesOn, ir::ref(present)), Stmt{If{ne(joined, 0), {fold}, {}}}});
  atomic.arguments[0] = ir::ref(total);
  code.push_back(Stmt{If{eq(joined << 1 >> lane & 1, 0), {Stmt{std::move(atomic)}}, {}}});
  return code;
}

} // namespace

void gatherAtomics(Program &program) {
  Nest &nest = program.nest;
  VarMap<Location> updated;
  std::optional<Location> fence;
  forEachStmt(nest.body, [&](const Stmt &stmt) {
    const auto *effect = stmt.as<Effect>();
    if (effect && effect->kind == EffectKind::Fence) fence = stmt.location;
    if (effect && effect->kind == EffectKind::Atomic && isGlobalAccess(effect->target))
      updated.try_emplace(effect->target->variable, stmt.location);
  });
  if (updated.empty()) return program.log.decline(Rewrite::Gather, "the kernel has no atomics on global memory");
  if (fence) return program.log.decline(Rewrite::Gather, "a fence orders only its own thread's atomics", *fence);

  const Facts known = program.facts();
  std::vector<std::string> names;
  VarSet taken;
  for (const auto &[memory, location] : updated) {
    if (const std::string obstacle = allowGathering(program, known, memory); !obstacle.empty()) {
      program.log.decline(Rewrite::Gather, concat(memory->name, " is not gathered: ", obstacle), location);
      continue;
    }
    taken.insert(memory);
    names.push_back(memory->name);
  }
  if (taken.empty()) return;
  const Var lane = makeLocal("lane", Type::I32);
  editEachBlock(nest.body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      const auto *effect = stmt.as<Effect>();
      const bool isTaken = effect && effect->target && taken.contains(effect->target->variable);
      append(result, isTaken && mayBeShared(*effect, nest, known) ? gathered(*effect, lane) : Block{std::move(stmt)});
    }
    block = std::move(result);
  });
  Block &start = nest.hasAxes() && !nest.geometry ? nest.prologue : nest.body;
  start.insert(start.begin(), Stmt{Declare{lane, rankInBlock() % kWarpSize}});
  program.log.note(Rewrite::Gather, join(names, " "));
}

} // namespace warpsmith::rewrite

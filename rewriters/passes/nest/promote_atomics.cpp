#include "rewriters/passes/nest/promote_atomics.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/analyses/reductions.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

class AtomicPromoter {
public:
  explicit AtomicPromoter(Program &program) : program_(program), known_(program.facts()) {}

  /// All edits are planned first, outer loops before inner ones, since the alias checks need the body whole.
  void run() {
    forEachStmt(program_.nest.body, [&](const Stmt &stmt) {
      if (stmt.as<For>()) plan(stmt);
    });
    editEachBlock(program_.nest.body, [&](Block &block) { apply(block); });
  }

private:
  void apply(Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      if (const auto update = updates_.find(stmt.as<Effect>()); update != updates_.end()) stmt.node = update->second;
      auto [before, after] = std::move(around_[&stmt]);
      append(result, std::move(before));
      result.push_back(std::move(stmt));
      append(result, std::move(after));
    }
    block = std::move(result);
  }

  void plan(const Stmt &loop) {
    const Block &body = loop.as<For>()->body;
    const VarSet perTrip = declaredIn({loop});
    std::map<Expr, Var, ByStructure> totals;
    forEachStmt(body, [&](const Stmt &stmt) {
      const auto *atomic = stmt.as<Effect>();
      if (!atomic || atomic->kind != EffectKind::Atomic || !isGlobalAccess(atomic->target) || updates_.contains(atomic))
        return;
      const Expr index = known_.expand(atomic->target->operands[0]);
      if (!known_.isStable(index) || mentions(index, perTrip)) return;
      const Var &memory = atomic->target->variable;
      if (const std::string obstacle = allow(body, *atomic); !obstacle.empty())
        return program_.log.decline(Rewrite::Promote, concat("the atomics on ", memory->name, " stay: ", obstacle),
                                    stmt.location);
      const Expr target = withOperands(atomic->target, {index});
      Var &total = totals[target];
      if (!total) {
        total = makeLocal(memory->name + "_total", target->type);
        auto &[before, after] = around_[&loop];
        before.push_back({Declare{total, neutralOf(*atomic)}, loop.location});
        after.push_back(sendTotal(*atomic, target, ir::ref(total), boolean(true)));
        program_.log.note(Rewrite::Promote, "atomics on " + memory->name);
      }
      updates_[atomic] = {total, addedTo(ir::ref(total), *atomic)};
    });
  }

  /// Returns why not, or nothing once the launcher has its checks.
  std::string allow(const Block &body, const Effect &atomic) {
    const Var &memory = atomic.target->variable;
    if (!isInteger(atomic.target->type)) return "a thread's float terms have an order";
    const std::optional<Cooperation> cooperation = cooperationIn(body);
    if (anyStmt(body, synchronizes) || (cooperation && cooperation->level == Level::Grid))
      return "the loop may wait for other threads";
    if (!areInterchangeable(accumulationsInto(body, memory)))
      return "the loop uses it otherwise too, or an atomic's result";
    Program trial = program_;
    if (const Var other = separateFromOthers(trial, memory, body)) return concat("it may overlap ", other->name);
    program_.plan = trial.plan;
    return "";
  }

  Program &program_;
  Facts known_;
  std::map<const Effect *, Assign> updates_;
  std::map<const Stmt *, std::pair<Block, Block>> around_;
};

} // namespace

void promoteAtomics(Program &program) { AtomicPromoter(program).run(); }

} // namespace warpsmith::rewrite

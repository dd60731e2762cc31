#include "rewriters/passes/nest/promote_bounds.h"

#include "analysis/structure/counted_loops.h"
#include "analysis/structure/tidy.h"
#include "rewriters/analyses/access.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// `before`, the loads that the loop's first test makes anyway, and the loop as a counted one. Empty if it does not
/// count even so.
Block withBoundsAhead(Block before, Stmt stmt, VarSet &buffers, VarSet &temporaries) {
  While &loop = *stmt.as<While>();
  const VarSet changed = changedIn(loop.body);
  loop.condition = replaceEager(loop.condition, [&](const Expr &node) -> Expr {
    if (!isGlobalAccess(node) || mentions(node, changed) || anyNode(node, isSharedAccess)) return nullptr;
    forEachNode(node, [&](const Expr &part) {
      if (part->op == Op::Load && isGlobal(part->variable)) buffers.insert(part->variable);
    });
    const Var bound = makeLocal(node->variable->name + "_bound", node->type);
    before.push_back({Declare{bound, node}, stmt.location});
    return ir::ref(bound);
  });
  if (buffers.empty()) return {};
  const auto first = static_cast<std::ptrdiff_t>(before.size());
  before.push_back(std::move(stmt));
  structure::recognizeCountedLoops(before, {}, temporaries);
  const bool counts =
      std::none_of(before.begin() + first, before.end(), [](const Stmt &made) { return made.as<While>(); });
  return counts ? before : Block();
}

/// Returns why not, or nothing once the launcher has its checks.
std::string allowReadingOnce(Program &program, const Block &trip, const VarSet &buffers) {
  if (hasEffect(trip, EffectKind::Fence)) return "after a fence it may see what another launch wrote";
  Program trial = program;
  for (const Var &buffer : buffers)
    if (!makeUnwritten(trial, buffer)) return concat("the kernel may write ", buffer->name);
  program.plan = trial.plan;
  return "";
}

} // namespace

void promoteBounds(Program &program) {
  // The alias checks need the body whole, so a copy is edited.
  Block body = program.nest.body;
  VarSet promoted, temporaries;
  editEachBlock(body, [&](Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      VarSet buffers;
      Block code = stmt.as<While>() ? withBoundsAhead(result, stmt, buffers, temporaries) : Block();
      if (const std::string why = code.empty() ? "" : allowReadingOnce(program, stmt.as<While>()->body, buffers);
          !why.empty()) {
        program.log.decline(Rewrite::Promote, "a loop's bound is read on every trip: " + why, stmt.location);
        code.clear();
      }
      if (code.empty()) {
        result.push_back(std::move(stmt));
        continue;
      }
      promoted.merge(buffers);
      result = std::move(code);
    }
    block = std::move(result);
  });
  if (promoted.empty()) return;
  structure::tidy(body, temporaries);
  program.nest.body = std::move(body);
  for (const Var &buffer : promoted) program.log.note(Rewrite::Promote, "bounds in " + buffer->name);
  simplify(program);
}

void promoteBoundsAroundAtomics(Program &program) {
  if (hasEffect(program.nest.body, EffectKind::Atomic)) promoteBounds(program);
}

} // namespace warpsmith::rewrite

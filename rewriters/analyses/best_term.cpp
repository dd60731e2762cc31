#include "rewriters/analyses/best_term.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

int usesOf(const Block &block, const VarSet &variables) {
  int uses = 0;
  forEachNode(block, [&](const Expr &node) { uses += node->variable && variables.contains(node->variable) ? 1 : 0; });
  forEachStmt(block, [&](const Stmt &stmt) { uses += stmt.as<Assign>() && variables.contains(setBy(stmt)) ? 1 : 0; });
  return uses;
}

struct Selection {
  Expr condition, value;
};

/// `x = condition ? value : x`, where an integer may be chosen in a wider type.
std::optional<Selection> asSelection(const Stmt &stmt) {
  const auto *assign = stmt.as<Assign>();
  if (!assign) return std::nullopt;
  const Type type = assign->variable->type;
  const Expr chosen = assign->value->op == Op::Cast && isInteger(type) ? assign->value->operands[0] : assign->value;
  const bool keepsValue = chosen->type == type || (isInteger(chosen->type) && sizeOf(chosen->type) >= sizeOf(type));
  if (!keepsValue || chosen->op != Op::Select || !same(chosen->operands[2], cast(chosen->type, ref(assign->variable))))
    return std::nullopt;
  return Selection{chosen->operands[0], cast(type, chosen->operands[1])};
}

std::vector<Expr> conjunctsOf(const Expr &condition) {
  if (condition->op != Op::LogicalAnd) return {condition};
  std::vector<Expr> all = conjunctsOf(condition->operands[0]);
  std::ranges::copy(conjunctsOf(condition->operands[1]), std::back_inserter(all));
  return all;
}

std::optional<BestTerm> asBestTerm(If &branch, const VarSet &carried) {
  const auto keepsOwnValue = [&](const Stmt &stmt) {
    const auto *assign = stmt.as<Assign>();
    return assign && carried.contains(assign->variable) && sizeOf(assign->variable->type) >= 4 &&
           !mentions(assign->value, carried);
  };
  if (!branch.otherwise.empty() || !std::ranges::all_of(branch.then, keepsOwnValue)) return std::nullopt;
  const VarSet kept = changedIn(branch.then);
  if (kept.size() != branch.then.size()) return std::nullopt;
  for (const Expr &test : conjunctsOf(branch.condition)) {
    if (test->op != Op::Lt && test->op != Op::Le && test->op != Op::Gt && test->op != Op::Ge) continue;
    for (const Stmt &stmt : branch.then) {
      const auto &[best, term] = *stmt.as<Assign>();
      for (const int side : {0, 1})
        if (same(test->operands[side], term) && same(test->operands[1 - side], ref(best)))
          return BestTerm{&branch.then, best, kept, (test->op == Op::Gt || test->op == Op::Ge) == (side == 0),
                          test->op == Op::Le || test->op == Op::Ge};
    }
  }
  return std::nullopt;
}

} // namespace

void gatherChoices(Block &body) {
  editEachBlock(body, [&](Block &block) {
    for (auto first = block.begin(); first != block.end(); ++first) {
      If branch;
      auto last = first;
      for (std::optional<Selection> choice; last != block.end() && (choice = asSelection(*last)); ++last) {
        if (last == first) branch.condition = choice->condition;
        if (!same(choice->condition, branch.condition) || mentions(branch.condition, changedIn(branch.then))) break;
        branch.then.push_back(Stmt{Assign{setBy(*last), choice->value}, last->location});
      }
      if (last == first) continue;
      const auto *named = first == block.begin() ? nullptr : std::prev(first)->as<Declare>();
      if (named && named->value && same(branch.condition, ref(named->variable)) &&
          usesOf(block, {named->variable}) == std::ssize(branch.then)) {
        branch.condition = named->value;
        --first;
      }
      first->node = std::move(branch);
      first = std::prev(block.erase(first + 1, last));
    }
  });
}

std::vector<BestTerm> findBestTerms(Block &body) {
  VarSet carried = changedIn(body);
  const VarSet local = declaredIn(body);
  std::erase_if(carried, [&](const Var &variable) { return isMemory(variable) || local.contains(variable); });
  std::vector<BestTerm> found;
  editEachStmt(body, [&](Stmt &stmt) {
    const std::optional<BestTerm> search = stmt.as<If>() ? asBestTerm(*stmt.as<If>(), carried) : std::nullopt;
    // One assignment each, and the comparison.
    if (search && usesOf(body, search->kept) == std::ssize(search->kept) + 1) found.push_back(*search);
  });
  return found;
}

} // namespace warpsmith::rewrite

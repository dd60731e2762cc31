#include "analysis/structure/loop_tests.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"

#include <algorithm>

namespace warpsmith::structure {

using namespace ir;

namespace {

bool isExitTest(const Stmt &stmt) {
  const auto *test = stmt.as<If>();
  return test && test->then.size() == 1 && test->then[0].as<Break>() && test->otherwise.empty();
}

/// Has the test at `at` read a variable itself, where it read a copy from just before or after an update of it.
/// Returns the update if it thereby comes after the test.
Block testVariableItself(Block &body, size_t at) {
  const auto *copy = at >= 2 ? body[at - 2].as<Declare>() : nullptr;
  if (!copy || !copy->value || !body[at - 1].as<Assign>()) return {};
  Block result = body;
  const auto first = result.begin() + static_cast<std::ptrdiff_t>(at - 2);
  auto &[variable, value] = *first[1].as<Assign>();
  Expr &condition = first[2].as<If>()->condition;
  const bool isOld = same(copy->value, ir::ref(variable)), isNew = same(value, ir::ref(copy->variable));
  const Block rest(first + 3, result.end());
  if (isOld == isNew || mentions(condition, {variable}) || mentionedIn(rest).contains(copy->variable) ||
      changedIn(rest).contains(copy->variable))
    return {};
  condition = substitute(condition, {{copy->variable, ir::ref(variable)}});
  value = substitute(value, {{copy->variable, copy->value}});
  const Block update = isOld ? Block{first[1]} : Block();
  if (isOld) std::swap(first[1], first[2]);
  result.erase(first);
  body = std::move(result);
  return update;
}

/// `a[--i]` names the new value, and then assigns that.
void spellOutSteps(While &loop) {
  Block &body = loop.body;
  for (size_t at = 1; at < body.size(); ++at) {
    const auto *copy = body[at - 1].as<Declare>();
    auto *update = body[at].as<Assign>();
    if (copy && copy->value && update && same(update->value, ir::ref(copy->variable)) &&
        mentions(loop.condition, {update->variable}))
      update->value = copy->value;
  }
}

} // namespace

void absorbLeadingBreak(While &loop) {
  if (loop.body.empty() || !isExitTest(loop.body.front())) return;
  loop.condition = operate(Op::LogicalAnd, loop.condition, negate(loop.body.front().as<If>()->condition));
  loop.body.erase(loop.body.begin());
}

TestedLoop withTestInCondition(const While &loop) {
  TestedLoop tested{.loop = loop};
  Block &body = tested.loop.body;
  const auto test = [&] { return std::ranges::find_if(body, isExitTest); };
  if (integerValue(loop.condition) == 1 && test() != body.end()) {
    tested.after = testVariableItself(body, test() - body.begin());
    const Expr ends = test()->as<If>()->condition;
    const auto *first = body.front().as<Assign>();
    if (first && test() == body.begin() + 1 && mentions(ends, {first->variable}))
      tested.before = {body.front()};
    else if (test() != body.begin() && test() == body.end() - 1 && !mentions(ends, declaredIn(body)))
      tested.makesOneTrip = true;
    if (tested.makesOneTrip || !tested.before.empty()) std::ranges::rotate(body, test());
    absorbLeadingBreak(tested.loop);
  }
  spellOutSteps(tested.loop);
  return tested;
}

} // namespace warpsmith::structure

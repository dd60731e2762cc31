#include "rewriters/passes/nest/scratch_arrays.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Follows which bytes of an array one trip has stored.
class Freshness {
public:
  Freshness(const Facts &known, Var array) : known_(known), array_(std::move(array)) {}

  /// Whether the block reads only what it has stored itself. It works on a copy, since a branch may not be taken.
  bool holdsIn(const Block &block) const {
    Freshness state = *this;
    return std::ranges::all_of(block, [&](const Stmt &stmt) { return state.pass(stmt); });
  }

private:
  struct Range {
    Polynomial begin, end;
  };

  bool isStable(const Polynomial &value) const {
    return std::ranges::all_of(value.atoms(), [&](const Expr &atom) { return known_.isStable(atom); });
  }

  bool isStored(const Polynomial &begin, const Polynomial &end) const {
    return std::ranges::any_of(stored_, [&](const Range &range) {
      return known_.provesNonNegative(begin - range.begin) && known_.provesNonNegative(range.end - end);
    });
  }

  bool isStale(const Expr &node) const {
    if (node->variable != array_ || isStored(0, array_->count * sizeOf(array_->type))) return false;
    if (node->op != Op::Load) return true;
    const Polynomial offset = known_.offsetOf(node);
    return !isStored(offset, offset + sizeOf(node->type));
  }

  void add(Range added) {
    if (!isStable(added.begin) || !isStable(added.end)) return;
    // Only a range that is not empty can join its neighbours.
    const auto isFilled = [&](const Range &range) { return known_.provesNonNegative(range.end - range.begin); };
    for (const Range &range : stored_) {
      if (!isFilled(range) || !isFilled(added)) continue;
      if (range.end == added.begin) added.begin = range.begin;
      if (range.begin == added.end) added.end = range.end;
    }
    stored_.push_back(std::move(added));
  }

  Expr ownTarget(const Stmt &stmt) const {
    return stmt.as<Store>() && targetOf(stmt)->variable == array_ ? targetOf(stmt) : nullptr;
  }

  void addTrips(const For &loop) {
    const Expr counter = ir::ref(loop.counter);
    if (integerValue(loop.step) != 1) return;
    for (const Stmt &stmt : loop.body) {
      const Expr target = ownTarget(stmt);
      if (!target) continue;
      const Polynomial offset = known_.offsetOf(target), start = offset.replaced(counter, 0);
      const int size = sizeOf(target->type);
      if (offset.coefficientOf(counter) == Polynomial(size) && !start.mentions(declaredIn({Stmt{loop}})))
        add({start + known_.valueOf(loop.begin) * size, start + known_.valueOf(loop.end) * size});
    }
  }

  bool pass(const Stmt &stmt) {
    for (const Expr &value : valuesReadBy(stmt))
      if (anyNode(value, [&](const Expr &node) { return isStale(node); })) return false;
    if (!std::ranges::all_of(blocksOf(stmt), [&](const Block *inner) { return holdsIn(*inner); })) return false;
    if (const Expr target = ownTarget(stmt)) {
      const Polynomial offset = known_.offsetOf(target);
      add({offset, offset + sizeOf(target->type)});
    }
    if (const auto *loop = stmt.as<For>()) addTrips(*loop);
    return true;
  }

  const Facts &known_;
  Var array_;
  std::vector<Range> stored_;
};

/// The body of the loop, among these statements or in their branches, that can have the array to itself; or null.
Block *homeFor(const Var &array, std::span<Stmt> statements, const Facts &known) {
  const auto uses = [&](const Block &block) { return mentionedIn(block).contains(array); };
  const auto isUser = [&](const Stmt &stmt) { return uses({stmt}); };
  if (std::ranges::count_if(statements, isUser) != 1) return nullptr;
  Stmt &user = *std::ranges::find_if(statements, isUser);
  if (auto *loop = user.as<For>()) return Freshness(known, array).holdsIn(loop->body) ? &loop->body : nullptr;
  auto *branch = user.as<If>();
  if (!branch || mentions(branch->condition, {array}) || uses(branch->otherwise)) return nullptr;
  return homeFor(array, branch->then, known);
}

} // namespace

void sinkScratchArrays(Program &program) {
  const Facts known = program.facts();
  const VarSet changed = changedIn(program.nest.body);
  editEachBlock(program.nest.body, [&](Block &block) {
    for (size_t at = block.size(); at-- > 0;) {
      const Var array = block[at].as<Declare>() ? declaredBy(block[at]) : nullptr;
      if (!array || !isMemory(array) || !changed.contains(array)) continue;
      Block *home = homeFor(array, std::span(block).subspan(at + 1), known);
      if (!home) continue;
      home->insert(home->begin(), block[at]);
      block.erase(block.begin() + static_cast<ptrdiff_t>(at));
    }
  });
}

} // namespace warpsmith::rewrite

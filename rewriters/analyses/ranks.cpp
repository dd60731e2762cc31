#include "rewriters/analyses/ranks.h"

#include "analysis/facts/interval.h"
#include "analysis/ir/evaluate.h"
#include "analysis/ir/walk.h"
#include "rewriters/analyses/data_flow.h"

#include <bitset>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Enough for half a selection sort of 81 values.
constexpr int kMostSteps = 400000;

struct NoSort {};

/// What an element or a variable holds: an integer, or one of the array's values by its number.
struct Content {
  enum class Holds : uint8_t { Unset, Integer, Value } kind = Holds::Unset;
  int64_t number = 0;

  auto operator<=>(const Content &) const = default;
};
using Holds = Content::Holds;

/// The elements first, and then the variables.
using Places = std::vector<Content>;
/// For each value, those that are known not to exceed it.
using Order = std::vector<std::bitset<kMostSorted>>;

struct State {
  Places places;
  Order order;

  void learn(int64_t lesser, int64_t greater) {
    for (auto &atMost : order)
      if (atMost[greater]) atMost |= order[lesser];
  }
};

/// Values are numbered in the order of their places, so that paths which moved them differently still meet. Where they
/// do, what both know is kept. That makes the work polynomial.
class States {
public:
  void add(State state) {
    const size_t count = state.order.size();
    std::vector<int64_t> renumbered(count, -1), former;
    for (Content &content : state.places) {
      if (content.kind != Holds::Value) continue;
      if (renumbered[content.number] < 0) {
        renumbered[content.number] = std::ssize(former);
        former.push_back(content.number);
      }
      content.number = renumbered[content.number];
    }
    if (former.size() != count) throw NoSort();
    const Order order = std::ranges::is_sorted(former) ? std::move(state.order) : inOrder(state.order, former);
    const auto [entry, isNew] = all.try_emplace(std::move(state.places), order);
    for (size_t i = 0; i < count && !isNew; ++i) entry->second[i] &= order[i];
  }

  void add(const States &more) {
    for (const auto &[places, order] : more.all) add(State{places, order});
  }

  std::map<Places, Order> all;

private:
  static Order inOrder(const Order &order, const std::vector<int64_t> &former) {
    Order result(order.size());
    for (size_t i = 0; i < order.size(); ++i)
      for (size_t j = 0; j < order.size(); ++j) result[i][j] = order[former[i]][former[j]];
    return result;
  }
};

class Explorer {
public:
  Explorer(const Block &code, const Var &array) : array_(array), count_(std::min<int64_t>(array->count, kMostSorted)) {
    for (const Var &variable : setIn(code))
      if (!isMemory(variable)) slots_.emplace(variable, count_ + slots_.size());
  }

  Ranks explore(const Block &code) {
    State start{Places(count_ + slots_.size()), Order(count_)};
    for (int64_t i = 0; i < count_; ++i) {
      start.places[i] = {Holds::Value, i};
      start.order[i][i] = true;
    }
    States states, broken;
    states.add(start);
    VarSet variables;
    for (const auto &entry : slots_) variables.insert(entry.first);
    states = forgetting(variables, run(code, states, broken));
    if (states.all.size() != 1 || !broken.all.empty()) throw NoSort();
    Ranks ranks;
    for (const int element : touched_) ranks[element] = rankOf(element, states.all.begin()->second);
    return ranks;
  }

private:
  using Then = std::function<void(Content, State)>;

  std::optional<int> rankOf(int element, const Order &order) const {
    int rank = 0;
    for (const int other : touched_) {
      if (!order[element][other] && !order[other][element]) return std::nullopt;
      rank += order[other][element] ? 0 : 1;
    }
    return rank;
  }

  States forgetting(const VarSet &variables, const States &states) const {
    States result;
    for (const auto &[places, order] : states.all) {
      State state{places, order};
      for (const Var &variable : variables) state.places[slotOf(variable)] = {};
      result.add(std::move(state));
    }
    return result;
  }

  size_t slotOf(const Var &variable) const {
    if (!slots_.contains(variable)) throw NoSort();
    return slots_.at(variable);
  }

  size_t slotOf(const Expr &load, const Content &index) {
    if (load->variable != array_ || load->type != array_->type || load->unit != sizeOf(load->type) ||
        index.kind != Holds::Integer || index.number < 0 || index.number >= count_)
      throw NoSort();
    touched_.insert(static_cast<int>(index.number));
    return index.number;
  }

  bool keepsValues(Type type) const {
    if (isFloat(array_->type)) return isFloat(type) && sizeOf(type) >= sizeOf(array_->type);
    return isInteger(type) && facts::Interval::of(array_->type).fits(type);
  }

  /// Calls `then` with whether a < b, for each answer that is possible.
  static void compare(const Content &a, const Content &b, State state, const std::function<void(bool, State)> &then) {
    if (!state.order[a.number][b.number]) {
      State less = state;
      less.learn(a.number, b.number);
      then(true, std::move(less));
      state.learn(b.number, a.number);
    }
    then(false, std::move(state));
  }

  static void applyToValues(const Expr &node, const Content &a, const Content &b, State state, const Then &then) {
    const Op op = node->name == "fminf" ? Op::Min : node->name == "fmaxf" ? Op::Max : node->op;
    if (op < Op::Min || op > Op::Ge || a.kind != b.kind) throw NoSort();
    // A tie changes nothing here, and a minimum and a maximum of one pair must not both take the same value.
    if ((op == Op::Min || op == Op::Max) && state.order[b.number][a.number])
      return then(op == Op::Min ? a : b, std::move(state));
    const bool mirrored = op == Op::Gt || op == Op::Le;
    compare(mirrored ? b : a, mirrored ? a : b, std::move(state), [&](bool isLess, State next) {
      if (op == Op::Min || op == Op::Max) return then(isLess == (op == Op::Min) ? a : b, std::move(next));
      then({Holds::Integer, isLess == (op == Op::Lt || op == Op::Gt) ? 1 : 0}, std::move(next));
    });
  }

  static Content folded(const Expr &node, std::initializer_list<Content> operands) {
    std::vector<Scalar> scalars;
    for (const Content &operand : operands) scalars.push_back({node->operands[scalars.size()]->type, operand.number});
    const std::optional<Scalar> result = isFloat(node->type) ? std::nullopt : fold(*node, scalars);
    if (!result) throw NoSort();
    return {Holds::Integer, result->bits};
  }

  /// Calls `then` with each possible result.
  void evaluate(const Expr &node, State state, const Then &then) {
    const std::vector<Expr> &operands = node->operands;
    if (const auto value = integerValue(node)) return then({Holds::Integer, *value}, std::move(state));
    if (node->op == Op::Variable) {
      const Content content = state.places[slotOf(node->variable)];
      if (content.kind == Holds::Unset) throw NoSort();
      return then(content, std::move(state));
    }
    if (operands.empty() || (operands.size() > 2 && node->op != Op::Select)) throw NoSort();
    evaluate(operands[0], std::move(state), [&](Content a, State next) {
      if (node->op == Op::Load) {
        const Content content = next.places[slotOf(node, a)];
        return then(content, std::move(next));
      }
      if (a.kind == Holds::Value && operands.size() == 1) {
        if (node->op != Op::Cast || !keepsValues(node->type)) throw NoSort();
        return then(a, std::move(next));
      }
      if (operands.size() == 1) return then(folded(node, {a}), std::move(next));
      if (node->op == Op::Select) return evaluate(operands[a.number != 0 ? 1 : 2], std::move(next), then);
      if (node->op == (a.number != 0 ? Op::LogicalOr : Op::LogicalAnd)) return then(a, std::move(next));
      evaluate(operands[1], std::move(next), [&](Content b, State last) {
        if (a.kind == Holds::Value || b.kind == Holds::Value) return applyToValues(node, a, b, std::move(last), then);
        then(folded(node, {a, b}), std::move(last));
      });
    });
  }

  void evaluate(const Expr &node, const States &states, const Then &then) {
    for (const auto &[places, order] : states.all) {
      if (++steps_ > kMostSteps) throw NoSort();
      evaluate(node, State{places, order}, then);
    }
  }

  States assign(const Var &variable, const Expr &value, const States &states) {
    if (!value) return forgetting({variable}, states);
    States after;
    evaluate(value, states, [&](Content content, State state) {
      state.places[slotOf(variable)] = content;
      after.add(std::move(state));
    });
    return after;
  }

  States store(const Store &store, const States &states) {
    States after;
    evaluate(store.value, states, [&](Content content, State state) {
      if (content.kind != Holds::Value) throw NoSort();
      evaluate(store.target->operands[0], std::move(state), [&](Content index, State last) {
        last.places[slotOf(store.target, index)] = content;
        after.add(std::move(last));
      });
    });
    return after;
  }

  /// Those in which the condition holds, and the others.
  std::pair<States, States> split(const Expr &condition, const States &states) {
    std::pair<States, States> sides;
    evaluate(condition, states, [&](Content holds, State state) {
      (holds.number != 0 ? sides.first : sides.second).add(std::move(state));
    });
    return sides;
  }

  States repeat(const Expr &condition, const Block &body, States states) {
    States after, broken;
    while (!states.all.empty()) {
      const auto [going, leaving] = split(condition, states);
      after.add(leaving);
      states = run(body, going, broken);
    }
    after.add(forgetting(declaredIn(body), broken));
    return after;
  }

  States run(const Stmt &stmt, const States &states, States &broken) {
    if (const auto *declare = stmt.as<Declare>()) return assign(declare->variable, declare->value, states);
    if (const auto *assignment = stmt.as<Assign>()) return assign(assignment->variable, assignment->value, states);
    if (stmt.as<Store>()) return store(*stmt.as<Store>(), states);
    if (const auto *loop = stmt.as<While>()) return repeat(loop->condition, loop->body, states);
    if (const auto *branch = stmt.as<If>()) {
      const auto [taken, passed] = split(branch->condition, states);
      States after = run(branch->then, taken, broken);
      after.add(run(branch->otherwise, passed, broken));
      return after;
    }
    if (const auto *loop = stmt.as<For>()) return run(asWhile(*loop), states, broken);
    if (!stmt.as<Break>()) throw NoSort();
    broken.add(states);
    return {};
  }

  States run(const Block &block, States states, States &broken) {
    VarSet scope;
    for (const Stmt &stmt : block) {
      states = run(stmt, states, broken);
      if (stmt.as<Declare>()) scope.insert(declaredBy(stmt));
    }
    return scope.empty() ? states : forgetting(scope, states);
  }

  Var array_;
  int64_t count_;
  VarMap<size_t> slots_;
  std::set<int> touched_;
  int steps_ = 0;
};

} // namespace

std::optional<Ranks> ranksAfter(const Block &code, const Var &array) try {
  return Explorer(code, array).explore(code);
} catch (const NoSort &) {
  return std::nullopt;
}

} // namespace warpsmith::rewrite

// Runs the body over intervals. A NaN lies in every interval.
#include "analysis/facts/magnitude.h"

#include "analysis/ir/walk.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::facts {
namespace {

using namespace ir;

constexpr int64_t kMostTrips = 4096;

struct Reals {
  double low = -HUGE_VAL, high = HUGE_VAL;

  double magnitude() const { return std::max(-low, high); }
  Reals operator|(const Reals &other) const { return {std::min(low, other.low), std::max(high, other.high)}; }
};

Reals hullOf(std::initializer_list<double> values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return {};
  return {std::min(values), std::max(values)};
}

Reals product(const Reals &a, const Reals &b) {
  return hullOf({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

Reals sum(const Reals &a, const Reals &b) { return hullOf({a.low + b.low, a.high + b.high}); }

class Bounder {
public:
  Bounder(const Var &memory, const Facts &known) : memory_(memory), known_(known) {}

  void run(const Block &block) {
    for (const Stmt &stmt : block) run(stmt);
  }

  double largest = 0;

private:
  void run(const Stmt &stmt) {
    if (const auto *declare = stmt.as<Declare>()) {
      if (declare->value) values_[declare->variable] = of(declare->value);
    } else if (const auto *assign = stmt.as<Assign>()) {
      values_[assign->variable] = of(assign->value);
    } else if (const Expr target = targetOf(stmt); target && target->variable == memory_) {
      largest = std::max(largest, stmt.as<Store>() ? of(stmt.as<Store>()->value).magnitude() : HUGE_VAL);
    } else if (const auto *branch = stmt.as<If>()) {
      VarMap<Reals> other = values_;
      run(branch->then);
      std::swap(values_, other);
      run(branch->otherwise);
      for (const auto &[variable, range] : other)
        values_[variable] = values_.contains(variable) ? values_[variable] | range : range;
    } else if (const auto trips = stmt.as<For>() ? tripsOf(*stmt.as<For>()) : std::nullopt;
               trips && *trips <= tripsLeft_) {
      tripsLeft_ -= *trips;
      for (int64_t trip = 0; trip < *trips; ++trip) run(stmt.as<For>()->body);
    } else if (!blocksOf(stmt).empty()) {
      forget(stmt);
      run(*blocksOf(stmt).front());
      forget(stmt);
    }
  }

  void forget(const Stmt &loop) {
    for (const Var &variable : changedIn({loop})) values_[variable] = {};
  }

  Reals ofCall(const Expr &call) const {
    static const std::set<std::string> kWithinOne{"sinf", "cosf", "tanhf", "erff", "__sinf", "__cosf", "__saturatef"};
    if (kWithinOne.contains(call->name)) return {-1, 1};
    const Reals a = of(call->operands.front()), b = of(call->operands.back());
    if (call->name == "fabsf") return {0, a.magnitude()};
    if (call->name == "sqrtf") return {0, std::sqrt(a.magnitude())};
    if (call->name != "fminf" && call->name != "fmaxf") return {};
    Reals result = call->name == "fminf" ? Reals{std::min(a.low, b.low), std::min(a.high, b.high)}
                                         : Reals{std::max(a.low, b.low), std::max(a.high, b.high)};
    // Beside a NaN, these give the other operand.
    const auto isNumber = [](const Expr &expr) {
      return expr->op == Op::Constant && !std::isnan(expr->value.asDouble());
    };
    if (!isNumber(call->operands[0])) result = result | b;
    if (!isNumber(call->operands[1])) result = result | a;
    return result;
  }

  Reals of(const Expr &expr) const {
    if (!isFloat(expr->type)) {
      const Interval range = known_.rangeOf(expr);
      return {static_cast<double>(range.low), static_cast<double>(range.high)};
    }
    const auto operand = [&](size_t position) { return of(expr->operands[position]); };
    switch (expr->op) {
    case Op::Constant: return hullOf({expr->value.asDouble()});
    case Op::Variable: return values_.contains(expr->variable) ? values_.at(expr->variable) : Reals();
    case Op::Cast: return operand(0);
    case Op::Neg: return product(operand(0), {-1, -1});
    case Op::Add: return sum(operand(0), operand(1));
    case Op::Sub: return sum(operand(0), product(operand(1), {-1, -1}));
    case Op::Mul:
    case Op::RoundedMul: return product(operand(0), operand(1));
    case Op::Fma: return sum(product(operand(0), operand(1)), operand(2));
    case Op::Div: {
      const Reals divisor = operand(1);
      return divisor.low > 0 || divisor.high < 0 ? product(operand(0), {1 / divisor.high, 1 / divisor.low}) : Reals();
    }
    case Op::Select: return operand(1) | operand(2);
    case Op::Call: return ofCall(expr);
    default: return {};
    }
  }

  const Var &memory_;
  const Facts &known_;
  VarMap<Reals> values_;
  int64_t tripsLeft_ = kMostTrips;
};

} // namespace

double largestStored(const Block &body, const Var &memory, const Facts &known) {
  Bounder bounder(memory, known);
  bounder.run(body);
  return bounder.largest;
}

} // namespace warpsmith::facts

#include "analysis/machine/estimates.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/xxhash.h>

#include <cmath>
#include <limits>
#include <numeric>

namespace warpsmith::machine {
namespace {

using Kind = Value::Kind;

/// In [1, 2).
double drawnFrom(uint64_t hash) { return 1 + std::ldexp(static_cast<double>(hash >> 12), -52); }

class Estimator {
public:
  explicit Estimator(const ValueGraph &graph) : graph_(graph), known_(graph.values.size()) {}

  double of(const Ref &ref) {
    std::optional<double> &known = known_[ref.value];
    if (!known) {
      known = std::numeric_limits<double>::quiet_NaN();
      known = compute(ref.value);
    }
    return ref.isNegated ? -*known : *known;
  }

private:
  double compute(int number) {
    const Value &value = graph_.values[number];
    if (value.kind == Kind::Constant) return value.constant;
    if (value.operands.empty()) return drawnFrom(value.shape);
    if (value.kind == Kind::Sum) {
      // An accumulator's first sum rounds its product, and must not pass for that product.
      constexpr double kApart = 1.01;
      const double first = of(value.operands[0]), second = of(value.operands[1]);
      return (first + second) * (first == 0 || second == 0 ? kApart : 1);
    }
    if (value.kind == Kind::Product) return of(value.operands[0]) * of(value.operands[1]);
    // The polynomials of a sine and a cosine differ only in which coefficients they take.
    if (value.kind == Kind::Choice && !value.name.empty())
      return (2 * of(value.operands[0]) + of(value.operands[1])) / 3;
    if (value.kind == Kind::Choice) return meanOf(graph_.alternativesOf({number}));
    // One compilation may have a test where the other has these.
    if (value.name == "min" || value.name == "max") return meanOf(value.operands);
    double result = drawnFrom(llvm::xxh3_64bits(value.name));
    for (const auto &[at, operand] : llvm::enumerate(value.operands))
      result += std::atan(of(operand)) / static_cast<double>(at + 1);
    return result;
  }

  double meanOf(const std::vector<Ref> &alternatives) {
    std::vector<double> distinct;
    for (const Ref &alternative : alternatives)
      if (const double one = of(alternative); llvm::none_of(distinct, [&](double seen) { return areClose(one, seen); }))
        distinct.push_back(one);
    return std::reduce(distinct.begin(), distinct.end()) / static_cast<double>(distinct.size());
  }

  const ValueGraph &graph_;
  std::vector<std::optional<double>> known_;
};

} // namespace

std::vector<double> estimatesOf(const ValueGraph &graph) {
  Estimator estimator(graph);
  std::vector<double> estimates(graph.values.size());
  for (auto [number, estimate] : llvm::enumerate(estimates)) estimate = estimator.of({static_cast<int>(number)});
  return estimates;
}

bool areClose(double first, double second) {
  constexpr double kRounding = 2e-7;
  return std::isfinite(first) && std::abs(first - second) <= kRounding * std::abs(first);
}

} // namespace warpsmith::machine

// What is known about the integers of one kernel body: their values as polynomials, their ranges and their bounds.
// A variable has one declaration, so a fact about it holds wherever it is in scope.
#pragma once

#include "analysis/facts/interval.h"
#include "analysis/facts/polynomial.h"
#include "analysis/ir/stmt.h"

#include <utility>

namespace warpsmith::facts {

/// Inclusive bounds of a loop counter or an axis. The first of each kind is the tightest.
struct Bounds {
  std::vector<Polynomial> lower;
  std::vector<Polynomial> upper;
  Interval range;
};

/// What holds on entry to a body.
struct Context {
  ir::VarMap<Bounds> axes;
  /// Polynomials over parameters that are not negative.
  std::vector<Polynomial> nonNegative;
};

/// Asked to make a polynomial non-negative, by a check at launch or by narrowing the threads that run the body.
/// It returns the action that does so, or an empty one if it cannot.
using Commitment = std::function<void()>;
using Assumer = std::function<Commitment(const Polynomial &)>;

class Facts {
public:
  Facts(const ir::Block &body, Context context);

  /// Notes a declaration or a loop again, after its expressions were rewritten.
  void learn(const ir::Stmt &stmt);

  /// Equal to the value. Where wrap-around cannot be ruled out, it is a single atom.
  Polynomial valueOf(const ir::Expr &expr) const;
  /// Congruent to the value, modulo the size of its type.
  Polynomial residueOf(const ir::Expr &expr) const;
  /// The byte offset that a Load reads.
  Polynomial offsetOf(const ir::Expr &load) const;
  /// `expr` with variables that only name a pure expression replaced by it.
  ir::Expr expand(const ir::Expr &expr) const;
  /// An int or long long expression for the polynomial. Parts that may overflow an int are computed in 64 bits.
  ir::Expr toExpr(const Polynomial &value) const;
  /// The same in 64 bits throughout.
  static ir::Expr toWideExpr(const Polynomial &value);

  Interval rangeOf(const ir::Expr &expr) const;
  Interval rangeOf(const Polynomial &value) const;

  bool isAssigned(const ir::Var &variable) const { return assigned_.contains(variable); }
  /// Whether it has no load and no assigned variable, and so keeps its value while its variables are in scope.
  bool isStable(const ir::Expr &expr) const;
  /// Whether it is the same for the whole launch, so that the host can compute it.
  static bool isUniform(const ir::Expr &expr);
  static bool isUniform(const Polynomial &value);
  bool dependsOnAxis(const ir::Expr &expr) const;

  bool provesNonNegative(const Polynomial &value) const;
  /// Proved, or within `assuming` taken on by the assumer.
  bool holdsNonNegative(const Polynomial &value) const;

  /// A polynomial over uniform atoms and `kept` that is never greater than `value`.
  std::optional<Polynomial> lowerBound(const Polynomial &value, const ir::Var &kept = nullptr) const;
  /// One over uniform atoms and `kept` that is non-negative only where `value` is. Often tighter than the bound.
  std::optional<Polynomial> sufficientCondition(const Polynomial &value, const ir::Var &kept) const;

  /// Runs `attempt` with the assumer's help. Its commitments are carried out only if the result is true.
  template <typename Attempt>
  auto assuming(const Assumer &assumer, Attempt attempt) const {
    std::vector<Commitment> pending;
    auto result = [&] {
      const Attempting scope(*this, assumer, pending);
      return attempt();
    }();
    if (result)
      for (const Commitment &commit : pending) commit();
    return result;
  }

private:
  /// While it lives, commitments go to its list and not to that of an attempt around it.
  class Attempting {
  public:
    Attempting(const Facts &facts, const Assumer &assumer, std::vector<Commitment> &pending)
        : facts_(facts), outerAssumer_(std::exchange(facts.assumer_, assumer ? &assumer : nullptr)), pending_(pending) {
      std::swap(facts_.pending_, pending_);
    }
    ~Attempting() {
      facts_.assumer_ = outerAssumer_;
      std::swap(facts_.pending_, pending_);
    }

  private:
    const Facts &facts_;
    const Assumer *outerAssumer_;
    std::vector<Commitment> &pending_;
  };

  struct Form {
    Polynomial value;
    bool exact = true;
  };

  Form formOf(const ir::Expr &expr) const;
  Form formOfArithmetic(const ir::Expr &expr) const;
  Form formOfCast(const ir::Expr &expr) const;
  Form atomFor(const ir::Expr &expr) const;
  bool staysWithin(const Polynomial &value, const Interval &range) const;
  Interval rangeOfVariable(const ir::Var &variable) const;
  void narrowParameter(const Polynomial &fact);

  ir::Expr nextToEliminate(const Polynomial &value, const ir::Var &kept) const;
  std::vector<Polynomial> boundsOf(const ir::Expr &atom, bool upper) const;
  std::optional<Polynomial> withoutDivision(const Polynomial &value, const ir::Expr &atom) const;
  std::optional<Polynomial> eliminate(Polynomial value, const ir::Var &kept, bool mayScale) const;
  bool proves(const Polynomial &value, int &stepsLeft) const;

  Context context_;
  ir::VarSet assigned_;
  ir::VarMap<ir::Expr> definitions_;
  ir::VarMap<Interval> ranges_;
  /// Axes and counters, with a rank that is higher for those further in.
  ir::VarMap<std::pair<Bounds, int>> bounded_;
  int nextRank_ = 0;
  mutable const Assumer *assumer_ = nullptr;
  mutable std::vector<Commitment> pending_;
};

} // namespace warpsmith::facts

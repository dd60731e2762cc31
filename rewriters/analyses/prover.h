// Proves values non-negative where a load is made, from the conditions around it and with checks at launch if need be.
#pragma once

#include "rewriters/core/program.h"

namespace warpsmith::rewrite {

/// A clamp or a mirror as a Select, or null.
ir::Expr asChoice(const ir::Expr &atom);

class Prover {
public:
  /// Both must outlive it.
  Prover(const Facts &known, const facts::Assumer &assumer) : known_(known), assumer_(assumer) {}

  /// Takes note of a Bool that holds there.
  void learn(const ir::Expr &condition);
  bool holds(const Polynomial &value) const;
  /// What the conditions make non-negative.
  const std::vector<Polynomial> &slacks() const { return slacks_; }

private:
  void learnFromEquality(const ir::Expr &test);
  bool holdsForRemainder(const Polynomial &value, const ir::Expr &atom) const;
  bool holdsEitherWay(const Polynomial &value, const ir::Expr &atom, const ir::Expr &choice) const;
  Prover inCase() const;

  const Facts &known_;
  const facts::Assumer &assumer_;
  std::vector<Polynomial> slacks_{0};
  /// How many choices have been split into their cases on the way here.
  int cases_ = 0;
};

} // namespace warpsmith::rewrite

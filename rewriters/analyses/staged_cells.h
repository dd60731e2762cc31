// What a cell of shared memory holds, as a function of global data, given the stores that came before.
#pragma once

#include "rewriters/analyses/layout_of_cells.h"

namespace warpsmith::rewrite {

/// One Store, as all the threads of a block make it. Its expressions are over the indices of its layout.
struct StagedCells {
  ir::Var array;
  /// Without one, it may have written anywhere.
  std::optional<CellLayout> layout;
  /// Bools that say whether it is made, each of which guards the next.
  std::vector<ir::Expr> conditions;
  /// Null if that is not known.
  ir::Expr value;
  /// Why there is no layout or no value.
  Reason doubt;
  /// The counter of the outermost loop that repeats it within its phase, or null.
  ir::Var loop;
};

/// The conditions that hold at some place in an expression.
class Circumstances {
public:
  /// `known` must outlive it.
  explicit Circumstances(const Facts &known) : known_(&known) {}

  Circumstances with(const ir::Expr &condition) const;
  Prover prover() const;
  /// Whether this and its copies have tried so many proofs that they try no more.
  bool isSpent() const;
  /// An equal expression, in which the tests that they decide are gone.
  ir::Expr fold(const ir::Expr &expr) const;

private:
  const Facts *known_;
  std::vector<ir::Expr> conditions_;
  std::shared_ptr<int> proofs_ = std::make_shared<int>(0);
};

/// Stand-ins for values that could not be told. They are variables that nothing declares.
using Doubts = ir::VarMap<Reason>;

/// The value that `access` reads after the stores. A cell that none of them wrote holds zero.
ir::Expr stagedValue(const ir::Expr &access, const std::vector<StagedCells> &stores, const Facts &known,
                     const Circumstances &now, Doubts &doubts);

} // namespace warpsmith::rewrite

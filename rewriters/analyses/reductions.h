// Values that are folded into a variable or into memory, and whether the order of the terms can matter.
#pragma once

#include "rewriters/core/block_code.h"

namespace warpsmith::rewrite {

/// `place = place op term`, in any spelling.
struct Update {
  enum class Form : uint8_t {
    Plain,    ///< One operation with `term`, which is not subtracted.
    Fused,    ///< One multiply-add, of the two factors of `term`.
    Compound, ///< Several, or one under a condition. Only an integer sum then has a `term`.
  };

  /// A Variable or a Load.
  ir::Expr place;
  /// Add stands for subtractions and multiply-adds too. A Call is a float minimum or maximum, named by `function`.
  ir::Op op;
  std::string function;
  /// That of the arithmetic and of `term`. For an integer it may be wider than the place.
  ir::Type type;
  ir::Expr term;
  Form form;
  /// Whether a condition reads the place, which the term does nowhere else.
  bool testsItself;

  bool isPlainSum() const { return op == ir::Op::Add && form == Form::Plain; }
};

std::optional<Update> asUpdate(const ir::Expr &place, const ir::Expr &value);
/// For an Assign or a Store.
std::optional<Update> asUpdate(const ir::Stmt &stmt);

/// Whether the block reads and sets the variable once each, as it does for a single update and nothing else.
bool isOnlyUpdated(const ir::Block &block, const ir::Var &variable);

struct Reduction {
  Combiner combine;
  /// What further partial results start from; null if they may start from the variable's own value.
  ir::Expr neutral;
};

/// If the loop's body uses the variable only to fold terms into it, in an order that cannot matter. That is so for
/// integers and for float minima and maxima, and under `reorder` for float sums.
std::optional<Reduction> asReduction(const ir::Block &body, const ir::Var &variable, Numerics numerics);

/// Makes a signed sum into `variable` wrap around, since a part of it may overflow where the whole does not.
void letSumWrap(ir::Block &body, const ir::Var &variable);

bool isFloatMinOrMax(const ir::Node &node);

/// The operation by which updates through this atomic combine, if they commute and its result is unused. It is a Call
/// for a float extreme.
std::optional<ir::Op> combinerOf(const ir::Effect &atomic);

/// `a op b`. Sums wrap around, as atomics do, since in another order a signed one could overflow on its way.
ir::Expr combined(ir::Op op, const ir::Expr &a, const ir::Expr &b);

/// The one term that does what two do through this atomic, which has a combiner.
ir::Expr combinedAs(const ir::Effect &atomic, const ir::Expr &total, const ir::Expr &term);

/// `total` with the atomic's own term, such that the sum is one to add, also for a subtraction.
ir::Expr addedTo(const ir::Expr &total, const ir::Effect &atomic);

/// A float's `atomicAdd` on global memory takes a denormal for zero. This makes its argument do so in any other sum,
/// after the statements that it returns.
ir::Block flushTerm(ir::Effect &atomic);

/// Whether, as it stands, it may drop a denormal that the original kept in a block's total.
bool wouldFlushAPart(const ir::Effect &atomic);

/// The atomic as it goes to global memory. Where it could drop such a denormal, a loop of swaps stands in.
ir::Block sentAlone(ir::Effect atomic);

/// The term that changes nothing through this atomic, which has a combiner.
ir::Expr neutralOf(const ir::Effect &atomic);

/// The atomic that takes a total of such terms to `target`. An address that was never updated may not be valid, so a
/// total that changes nothing is not sent.
ir::Stmt sendTotal(const ir::Effect &like, const ir::Expr &target, const ir::Expr &total, const ir::Expr &condition);

/// All of the memory's uses in the block, if each is such an atomic; otherwise none.
std::vector<const ir::Effect *> accumulationsInto(const ir::Block &body, const ir::Var &memory);

/// Whether there are some, and they all commute with each other.
bool areInterchangeable(const std::vector<const ir::Effect *> &atomics);

} // namespace warpsmith::rewrite

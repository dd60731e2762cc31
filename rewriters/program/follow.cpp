#include "rewriters/program/follow.h"

#include "rewriters/analyses/meetings.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/analyses/prover.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/nest/split_border.h"
#include "rewriters/passes/scalar/coordinates.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Shows that block `b` reaches only the bytes from `b * stride` to `(b + 1) * stride` of a buffer.
class Parts {
public:
  Parts(const Facts &known, Var buffer) : known_(known), buffer_(std::move(buffer)) {}

  void require(const Block &block, const Prover &prover) {
    for (const Stmt &stmt : block) {
      for (const Expr &expr : expressionsOf(stmt)) require(expr, prover, stmt.location);
      if (const auto *branch = stmt.as<If>()) {
        require(branch->then, given(prover, branch->condition));
        require(branch->otherwise, given(prover, negate(branch->condition)));
      } else {
        for (const Block *inner : blocksOf(stmt)) require(*inner, prover);
      }
    }
  }

private:
  Prover given(Prover prover, const Expr &condition) const {
    if (known_.isStable(condition)) prover.learn(condition);
    return prover;
  }

  void require(const Expr &node, const Prover &prover, const Location &where) {
    for (size_t at = 0; at < node->operands.size(); ++at) {
      const bool isChosen = node->op == Op::Select && at > 0;
      const Expr &test = node->operands[0];
      require(node->operands[at], isChosen ? given(prover, at == 1 ? test : negate(test)) : prover, where);
    }
    if (node->op != Op::Load || node->variable != buffer_) return;
    const Expr block = builtin(Op::BlockIdx, 0);
    const Polynomial offset = known_.offsetOf(node);
    if (!stride_) stride_ = offset.coefficientOf(block);
    const Polynomial inPart = offset - Polynomial::of(block) * stride_.value_or(0);
    if (!stride_ || !Facts::isUniform(*stride_) || !prover.holds(inPart) ||
        !prover.holds(*stride_ - inPart - sizeOf(node->type)))
      throw Refusal(concat("other blocks of the launch before may touch this element of ", buffer_->name), where);
  }

  const Facts &known_;
  Var buffer_;
  std::optional<Polynomial> stride_;
};

} // namespace

Block followInBlock(Program &work, const Block &first, const Block &second, const StageVariables &geometry) {
  Kernel both{.body = first};
  both.body.push_back(barrier());
  append(both.body, second);
  Program program(both, work.plan.sample, work.schedule);
  for (const auto &reason : {whyBlockMayPart(first), whyWarpsMayPart(first, program.plan.sample.block)})
    if (reason) throw Refusal(reason->text, reason->location);
  if (staticSharedBytes(both.body) > work.target.sharedWithoutOptIn)
    throw Refusal("shared memory has no room for both kernels");
  for (const int dimension : {1, 2})
    if (!program.plan.require(eq(builtin(Op::GridDim, dimension), 1), "the grid is a line of blocks"))
      throw Refusal("the kernels' threads cooperate, and their grid is not a line");

  nameCoordinates(program);
  makeIndicesExact(program);
  const Facts known = program.facts();
  const facts::Assumer assumer = program.plan.requiring(known, "each block keeps to its own part of a buffer");
  const VarSet inFirst = mentionedIn(first), inSecond = mentionedIn(second);
  for (const Var &buffer : buffersWrittenIn(both.body))
    if (inFirst.contains(buffer) && inSecond.contains(buffer))
      Parts(known, buffer).require(program.nest.body, Prover(known, assumer));
  adoptPlan(work, program.plan.steps, geometry);
  return both.body;
}

} // namespace warpsmith::rewrite

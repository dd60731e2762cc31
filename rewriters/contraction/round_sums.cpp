#include "rewriters/contraction/round_sums.h"

#include "analysis/ir/walk.h"
#include "rewriters/contraction/terms.h"
#include "support/text.h"

#include <algorithm>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

namespace warpsmith::rewrite {

using namespace ir;

ProductFlow::ProductFlow(const Block &body) {
  for (size_t known = SIZE_MAX; std::exchange(known, holders_.size()) != holders_.size();) {
    forEachStmt(body, [&](const Stmt &stmt) {
      const auto receive = [&](const Var &holder, const Expr &value) {
        if (value && mayBeProduct(value)) holders_.insert(holder);
      };
      if (const auto *declare = stmt.as<Declare>()) receive(declare->variable, declare->value);
      if (const auto *assign = stmt.as<Assign>()) receive(assign->variable, assign->value);
      if (const auto *store = stmt.as<Store>()) receive(store->target->variable, store->value);
      if (const auto *transfer = stmt.as<Transfer>())
        receive(targetOf(stmt)->variable, transfer->toMemory ? transfer->registers : transfer->memory);
    });
  }
}

bool ProductFlow::mayBeProduct(const Expr &value) const {
  if (asProduct(value) || mayEndInProduct(value)) return true;
  if (value->variable) return holders_.contains(value->variable);
  // The compiler drops these where it can show that they change nothing.
  const bool mayVanish = passedThrough(value) || value->op == Op::Select ||
                         (value->op == Op::Call && (value->name.starts_with("fabs") || value->name.starts_with("fm")));
  return mayVanish && std::ranges::any_of(value->operands, [&](const Expr &operand) { return mayBeProduct(operand); });
}

std::optional<Location> findOpenAssembly(const Block &body) {
  static const llvm::Regex kSum(R"((add|sub)(\.ftz|\.sat)*\.b?f(16|32|64))"),
      kProduct(R"(mul(\.ftz|\.sat)*\.b?f(16|32|64))");
  const ProductFlow flow(body);
  const auto isOpen = [&](const std::string &code, const std::vector<Expr> &operands) {
    const auto mayBeProduct = [&](const Expr &operand) {
      return anyNode(operand, [&](const Expr &part) { return flow.mayBeProduct(part); });
    };
    return kProduct.match(code) || (kSum.match(code) && std::ranges::any_of(operands, mayBeProduct));
  };
  std::optional<Location> found;
  forEachStmt(body, [&](const Stmt &stmt) {
    const auto holdsOne = [&](const Expr &expr) {
      return anyNode(expr, [&](const Expr &node) { return !node->code.empty() && isOpen(node->code, node->operands); });
    };
    if (!found && ((stmt.as<Effect>() && isOpen(stmt.as<Effect>()->code, stmt.as<Effect>()->arguments)) ||
                   std::ranges::any_of(expressionsOf(stmt), holdsOne)))
      found = stmt.location;
  });
  return found;
}

void roundSums(Block &body) {
  const ProductFlow flow(body);
  const auto roundedSum = [](bool subtracts, const Expr &left, const Expr &right) {
    return call(left->type, concat(left->type == Type::F32 ? "__f" : "__d", subtracts ? "sub" : "add", "_rn"),
                {left, right});
  };
  transform(body, [&](const Expr &node) {
    if (std::optional<FusedCall> fused = asFusedCall(node);
        fused && !fused->scales && flow.mayBeProduct(fused->addend)) {
      // Otherwise the compiler could choose this product in place of the function's.
      fused->addend = roundedSum(false, fused->addend, constant(Scalar::ofFloat(node->type, -0.0)));
      return fusedCall(*fused);
    }
    if (node->op == Op::Div) return rounded(node);
    const bool mayAdd = isFloat(node->type) && (node->op == Op::Add || node->op == Op::Sub || node->op == Op::Mul);
    if (!mayAdd || (!flow.mayBeProduct(node->operands[0]) && !flow.mayBeProduct(node->operands[1]))) return node;
    // A factor may turn out to be 2, and the product then becomes a sum.
    return node->op == Op::Mul ? rounded(node) : roundedSum(node->op == Op::Sub, node->operands[0], node->operands[1]);
  });
}

void openFusedCalls(Block &body) {
  transform(body, [](const Expr &node) {
    const std::optional<FusedCall> fused = asFusedCall(node);
    if (!fused) return node;
    return binary(fused->scales ? Op::Mul : fused->isNegated ? Op::Sub : Op::Add, fused->addend, fused->product);
  });
}

} // namespace warpsmith::rewrite

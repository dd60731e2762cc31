#include "rewriters/contraction/contraction.h"

#include "analysis/facts/compile_time.h"
#include "analysis/ir/algebra.h"
#include "analysis/ir/half.h"
#include "analysis/ir/walk.h"
#include "rewriters/contraction/round_sums.h"
#include "rewriters/contraction/terms.h"
#include "rewriters/passes/scalar/name_values.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// A term that a multiplication gives.
struct Product {
  /// The multiplication itself, or the call or division that ends in one.
  Expr node;
  bool isNegated = false;
  /// If a variable names it, the number of that declaration.
  std::optional<int> declaration;
  /// Whether the term is its absolute value, before any negation.
  bool isMagnitude = false;
};

/// Visits the sums of a body in one fixed order, and knows the products that their terms name.
class SumWalker {
public:
  virtual ~SumWalker() = default;

  void walk(Block &body) {
    while (nameValues(body)) {
    }
    assigned_ = changedIn(body);
    visit(body);
  }

protected:
  /// Its operands have been rewritten already.
  virtual Expr rewrite(const Expr &node, const Location &where) = 0;
  virtual Expr finish(const Expr &root) const { return root; }
  /// Whether a later sum may need the operands of this product as they were when it was declared.
  virtual bool needsOperands(const Product &product) const = 0;

  std::optional<Product> productIn(const Expr &expr) const {
    if (asProduct(expr) || (mayEndInProduct(expr) && !expr->name.starts_with(kSee))) return Product{expr};
    if (expr->op == Op::Variable && named_.contains(expr->variable)) return named_.at(expr->variable);
    if (expr->name == "fabsf" || expr->name == "fabs") {
      const std::optional<Product> product = productIn(expr->operands[0]);
      if (!product || product->node->op != Op::Mul) return std::nullopt;
      return Product{product->node, false, product->declaration, true};
    }
    const Expr inner = expr->name.starts_with(kSee) ? expr->operands[0] : passedThrough(expr);
    std::optional<Product> product = inner ? productIn(inner) : std::nullopt;
    if (product && isNegation(expr)) product->isNegated = !product->isNegated;
    return product;
  }

private:
  void name(Declare &declare, Block &before) {
    const int number = declarations_++;
    std::optional<Product> product = productIn(declare.value);
    if (!product) return;
    const bool isNew = !product->declaration;
    if (isNew) product->declaration = number;
    if (isNew && needsOperands(*product)) {
      const Expr written = product->node;
      std::vector<Expr> operands = written->operands;
      for (Expr &operand : operands) {
        if (!hasLoad(operand) && !mentions(operand, assigned_)) continue;
        if (&operand != operands.data() && same(operand, written->operands[0])) {
          operand = operands[0];
          continue;
        }
        const Var saved = makeLocal(declare.variable->name + "_factor", operand->type);
        before.push_back(Stmt{Declare{saved, finish(std::exchange(operand, ref(saved)))}});
      }
      product->node = withOperands(written, operands);
      declare.value =
          transform(declare.value, [&](const Expr &node) { return same(node, written) ? product->node : node; });
    }
    named_[declare.variable] = *product;
  }

  void visit(Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      for (Expr *slot : expressionsOf(stmt))
        *slot = transform(*slot, [&](const Expr &node) { return rewrite(node, stmt.location); });
      if (auto *declare = stmt.as<Declare>(); declare && declare->value && !assigned_.contains(declare->variable))
        name(*declare, result);
      for (Expr *slot : expressionsOf(stmt)) *slot = finish(*slot);
      for (Block *inner : blocksOf(stmt)) visit(*inner);
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

  VarSet assigned_;
  VarMap<Product> named_;
  int declarations_ = 0;
};

class Prober : public SumWalker {
public:
  explicit Prober(const Kernel &kernel) : probe{kernel} {
    facts::forgetRunTimeOperands(probe.kernel.body);
    walk(probe.kernel.body);
  }

  Probe probe;

private:
  bool needsOperands(const Product &) const override { return false; }

  Expr shown(const Expr &value, const Location &where) {
    probe.locations.push_back(where);
    return call(value->type, concat(kSee, "<", probe.locations.size() - 1, ">"), {value});
  }

  static int labelOf(const Expr &seen) { return std::stoi(seen->name.substr(std::strlen(kSee) + 1)); }

  machine::TermLabels labelsOf(const Expr &term, bool isNegated) const {
    machine::TermLabels labels{.value = labelOf(term), .isNegated = isNegated};
    const std::optional<Product> product = productIn(term);
    if (product && multiplications_.contains(product->node))
      labels.factors = {labelOf(product->node->operands[0]), labelOf(product->node->operands[1])};
    return labels;
  }

  Expr rewrite(const Expr &node, const Location &where) override {
    const std::optional<Sum> sum = asSum(node);
    if (!sum && !asProduct(node) && (!mayEndInProduct(node) || node->op == Op::Div)) return node;
    std::vector<Expr> operands = node->operands;
    if (sum && (node->op == Op::Mul || node->op == Op::Div)) {
      Expr &doubled = operands[operands[0] == sum->terms[0] ? 0 : 1];
      doubled = shown(shown(doubled, where), where);
      probe.sums.push_back({labelsOf(doubled, false), labelsOf(doubled->operands[0], false)});
      probe.sums.back()[0].isScaled = sum->scales;
      probe.sums.back()[0].isScaledAsDouble = sum->scales && node->type == Type::F64;
      return withOperands(node, operands);
    }
    for (Expr &operand : operands)
      if (isFloat(operand->type) || (asHalfCall(node) && operand->type == carrierOf(asHalfCall(node)->format)))
        operand = shown(operand, where);
    if (sum) probe.sums.push_back({labelsOf(operands[0], false), labelsOf(operands[1], sum->subtracts)});
    const Expr result = withOperands(node, operands);
    if (!sum && node->op != Op::Div && asProduct(node)) multiplications_.insert(result);
    return result;
  }

  std::set<Expr> multiplications_;
};

class Pinner : public SumWalker {
public:
  /// `needed` are the declarations whose products an earlier run fused.
  Pinner(Block &body, const machine::Fusions *fusions, std::set<int> needed)
      : fusions_(fusions), needed_(std::move(needed)) {
    walk(body);
    transform(body, [](const Expr &node) {
      const std::optional<HalfCall> half = asHalfCall(node);
      return half && half->function == "__hmul" ? halfCall(half->format, node->type, "__hmul_rn", node->operands)
                                                : node;
    });
  }

  std::set<int> fusedDeclarations;
  std::optional<Reason> failure;

private:
  bool needsOperands(const Product &product) const override {
    return product.node->op == Op::Mul || needed_.contains(*product.declaration);
  }

  Expr finish(const Expr &root) const override { return rounded(root); }

  Expr fail(const std::string &why, const Expr &node, const Location &where) {
    if (!failure) failure = Reason{why, where};
    return node;
  }

  /// The compiler narrows an operation only where its operands fit.
  static Expr narrowed(Type type, const Expr &value) {
    if (value->type == type) return value;
    if (value->op == Op::Constant) return constant(Scalar::ofFloat(type, value->value.asDouble()));
    return value->op == Op::Cast && value->operands[0]->type == type ? value->operands[0] : cast(type, value);
  }

  Expr scaledUnrounded(const Expr &node, const Expr &scaled, const Location &where) {
    const std::optional<Product> product = productIn(scaled);
    const std::optional<std::array<Expr, 2>> factors = product ? asProduct(product->node) : std::nullopt;
    if (!product) return fail("nvcc scales a product here that only some paths or trips bring to it", node, where);
    if (product->node->type != Type::F32 && !factors)
      return fail("nvcc narrows a function that it scales", node, where);
    if (product->isMagnitude) return fail("nvcc scales a product's magnitude before it rounds that", node, where);
    if (product->declaration) fusedDeclarations.insert(*product->declaration);
    const std::array<Expr, 2> own = *asProduct(node);
    const Expr scale = narrowed(Type::F32, own[own[0] == scaled ? 1 : 0]);
    if (!factors) {
      const Expr value = fusedCall({.product = rounded(product->node), .addend = scale, .scales = true});
      return cast(node->type, product->isNegated ? unary(Op::Neg, value) : value);
    }
    const Expr first = narrowed(Type::F32, (*factors)[0]), second = narrowed(Type::F32, (*factors)[1]);
    const Expr open = call(Type::F32, kOpenProduct, {product->isNegated ? unary(Op::Neg, first) : first, second});
    if (node->type != Type::F32) return cast(node->type, open * scale);
    std::vector<Expr> operands = node->operands;
    operands[operands[0] == scaled ? 0 : 1] = open;
    return withOperands(node, operands);
  }

  Expr rewrite(const Expr &node, const Location &where) override {
    const std::optional<Sum> sum = asSum(node);
    if (!sum) return node;
    const std::optional<machine::Fusion> fusion = fusions_ ? fusions_->ofSums.at(next_++) : machine::Fusion();
    if (!fusion) return fail("nvcc does not fuse a multiply into this add in one way throughout", node, where);
    if (!fusion->term) return withOperands(node, {rounded(node->operands[0]), rounded(node->operands[1])});
    if (sum->scales) return scaledUnrounded(node, sum->terms[0], where);

    const bool isLeft = *fusion->term == 0;
    const std::optional<Product> product = productIn(sum->terms.at(*fusion->term));
    if (!product)
      return fail("nvcc fuses a multiply into this add that only some paths or trips bring to it", node, where);
    if (product->declaration) fusedDeclarations.insert(*product->declaration);
    const Type type = fusion->type;
    const auto flipped = [&](const Expr &value, bool flip) { return flip ? negatedAs(node, value) : value; };
    const Expr addend = flipped(narrowed(type, rounded(sum->terms.at(1 - *fusion->term))), isLeft && sum->subtracts);
    const bool isNegated = product->isNegated != (!isLeft && sum->subtracts);
    const auto factor = [&](const Expr &value) {
      return product->isMagnitude ? call(type, type == Type::F32 ? "fabsf" : "fabs", {narrowed(type, value)})
                                  : narrowed(type, value);
    };
    if (const std::optional<std::array<Expr, 2>> factors = asProduct(product->node))
      return cast(node->type, fusedAs(node, flipped(factor((*factors)[0]), isNegated), factor((*factors)[1]), addend));
    Expr inner = rounded(product->node);
    if (inner->op == Op::Div)
      inner = withRunTimeOperands(narrowed(type, inner->operands[0]) / narrowed(type, inner->operands[1]),
                                  inner->runTimeOperands);
    if (inner->type != type) return fail("nvcc narrows a function that it fuses into this add", node, where);
    return cast(node->type, fusedCall({inner, isNegated, addend}));
  }

  const machine::Fusions *fusions_;
  std::set<int> needed_;
  size_t next_ = 0;
};

} // namespace

bool mayContract(const Kernel &kernel) {
  const ProductFlow flow(kernel.body);
  return anyNode(kernel.body, [&](const Expr &node) {
    const bool adds = asSum(node) || (node->op == Op::Call && mayEndInProduct(node));
    return adds && std::ranges::any_of(node->operands, [&](const Expr &operand) { return flow.mayBeProduct(operand); });
  });
}

Probe probeOf(const Kernel &kernel) { return Prober(kernel).probe; }

std::variant<Kernel, Reason> pinContraction(const Kernel &kernel, const machine::Fusions &fusions) {
  if (fusions.fusedElsewhere)
    return Reason{"nvcc fuses this multiply into an add of its own or of a library function",
                  probeOf(kernel).locations.at(*fusions.fusedElsewhere)};
  if (fusions.hasStrayFusion) return Reason{"nvcc fuses a multiply and an add that the source does not put together"};
  Kernel scratch = kernel, pinned = kernel;
  const Pinner survey(scratch.body, &fusions, {});
  if (survey.failure) return *survey.failure;
  const Pinner pinner(pinned.body, &fusions, survey.fusedDeclarations);
  pinned.roundsSums = true;
  return pinned;
}

Kernel roundProducts(const Kernel &kernel) {
  Kernel pinned = kernel;
  pinned.roundsSums = true;
  if (anyNode(kernel.body, [](const Expr &node) {
        return asProduct(node).has_value() && node->op != Op::Div && node->op != Op::Add;
      }))
    const Pinner pinner(pinned.body, nullptr, {});
  return pinned;
}

} // namespace warpsmith::rewrite

#include "rewriters/passes/contraction.h"

#include "analysis/ir/walk.h"
#include "rewriters/passes/name_values.h"

#include <algorithm>
#include <utility>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

enum Choice : uint8_t { kUnfused, kFuseLeft, kFuseRight };

/// An add with a product on at least one side.
struct Site {
  std::vector<Choice> choices;
  bool hasNamedProduct = false;
};

bool isProduct(const Expr &expr) { return expr->op == Op::Mul && isFloat(expr->type); }

/// Visits the sites in order, and rewrites them as `choose` says.
class Pinner {
public:
  Pinner(Block &body, std::function<Choice(const Site &)> choose) : choose_(std::move(choose)) {
    while (nameValues(body)) {
    }
    assigned_ = changedIn(body);
    forEachNode(body, [&](const Expr &node) {
      if (node->op == Op::Variable) ++uses_[node->variable];
    });
    forEachStmt(body, [&](const Stmt &stmt) {
      const bool onlyNames = stmt.as<Declare>() && !assigned_.contains(declaredBy(stmt));
      for (const Expr &expr : expressionsOf(stmt)) noteOtherUses(expr, onlyNames);
    });
    visit(body, 0);
  }

private:
  struct Product {
    Expr a, b;
    bool negated = false;
    int uses = 1;
    /// How many loops enclose it, or -1 if it stands in the add itself.
    int depth = -1;
    bool onlyAdded = true;
  };

  /// Finds the products and variables that something other than an add needs.
  void noteOtherUses(const Expr &expr, bool isAdded) {
    if (!isAdded && isFloat(expr->type) && (isProduct(expr) || expr->op == Op::Variable)) neededAlone_.insert(expr);
    const bool adds = expr->op == Op::Add || expr->op == Op::Sub || (expr->op == Op::Neg && isAdded);
    for (const Expr &operand : expr->operands) noteOtherUses(operand, adds);
  }

  std::optional<Product> productIn(const Expr &expr) const {
    if (isProduct(expr))
      return Product{.a = expr->operands[0], .b = expr->operands[1], .onlyAdded = !neededAlone_.contains(expr)};
    if (expr->op == Op::Variable && named_.contains(expr->variable)) return named_.at(expr->variable);
    auto product = expr->op == Op::Neg ? productIn(expr->operands[0]) : std::nullopt;
    if (product) product->negated = !product->negated;
    return product;
  }

  /// Keeps a product that may yet meet an add from being fused with it.
  static Expr rounded(const Expr &expr) {
    if (isProduct(expr)) return binary(Op::RoundedMul, expr->operands[0], expr->operands[1]);
    if (!isFloat(expr->type) || (expr->op != Op::Neg && expr->op != Op::Select)) return expr;
    std::vector<Expr> operands;
    for (const Expr &operand : expr->operands) operands.push_back(rounded(operand));
    return withOperands(expr, std::move(operands));
  }

  /// nvcc fuses the product with fewer uses, or else the left one, but not a product that was made before a loop or
  /// that has to be computed anyway.
  static Site describe(const std::optional<Product> &left, const std::optional<Product> &right, int depth) {
    const auto isFusable = [&](const Product &product) {
      return product.onlyAdded && (product.depth < 0 || product.depth == depth);
    };
    Site site{.hasNamedProduct = (left && left->depth >= 0) || (right && right->depth >= 0)};
    if (left) site.choices.push_back(kFuseLeft);
    if (right) site.choices.push_back(kFuseRight);
    if (left && right && isFusable(*right) && (right->uses < left->uses || !isFusable(*left)))
      std::swap(site.choices[0], site.choices[1]);
    const bool fuses = isFusable(site.choices[0] == kFuseLeft ? *left : *right);
    site.choices.insert(fuses ? site.choices.end() : site.choices.begin(), kUnfused);
    return site;
  }

  Expr pin(const Expr &node, int depth) const {
    if ((node->op != Op::Add && node->op != Op::Sub) || !isFloat(node->type)) return node;
    const Expr &a = node->operands[0], &b = node->operands[1];
    const auto left = productIn(a), right = productIn(b);
    const Choice choice = left || right ? choose_(describe(left, right, depth)) : kUnfused;
    if (choice == kUnfused) return withOperands(node, {rounded(a), rounded(b)});
    const auto flipped = [](const Expr &value, bool flip) { return flip ? unary(Op::Neg, value) : value; };
    const bool subtracts = node->op == Op::Sub;
    if (choice == kFuseLeft) return fma(flipped(left->a, left->negated), left->b, flipped(rounded(b), subtracts));
    return fma(flipped(right->a, right->negated != subtracts), right->b, rounded(a));
  }

  /// A later add needs the factors as they were here.
  void nameProduct(Declare &declare, int depth, Block &before) {
    std::vector<Expr> factors = declare.value->operands;
    for (Expr &factor : factors) {
      if (!hasLoad(factor) && !mentions(factor, assigned_)) continue;
      const Var saved = makeLocal(declare.variable->name + "_factor", factor->type);
      before.push_back(Stmt{Declare{saved, std::exchange(factor, ref(saved))}});
    }
    declare.value = withOperands(declare.value, factors);
    named_[declare.variable] = {factors[0], factors[1],
                                false,      uses_[declare.variable],
                                depth,      !neededAlone_.contains(ir::ref(declare.variable))};
  }

  void visit(Block &block, int depth) {
    Block result;
    for (Stmt &stmt : block) {
      for (Expr *slot : expressionsOf(stmt))
        *slot = transform(*slot, [&](const Expr &node) { return pin(node, depth); });
      auto *declare = stmt.as<Declare>();
      if (declare && declare->value && !assigned_.contains(declare->variable)) {
        if (isProduct(declare->value))
          nameProduct(*declare, depth, result);
        else if (declare->value->op == Op::Variable && named_.contains(declare->value->variable))
          named_[declare->variable] = named_.at(declare->value->variable);
      }
      for (Expr *slot : expressionsOf(stmt)) *slot = rounded(*slot);
      for (Block *inner : blocksOf(stmt)) visit(*inner, depth + (stmt.as<If>() ? 0 : 1));
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

  std::function<Choice(const Site &)> choose_;
  VarSet assigned_;
  VarMap<int> uses_;
  std::set<Expr, ByStructure> neededAlone_;
  VarMap<Product> named_;
};

} // namespace

std::vector<Contraction> likelyContractions(const Kernel &kernel, bool fusing, size_t limit) {
  if (!fusing || !anyNode(kernel.body, isProduct)) return {{}};
  std::vector<Site> sites;
  Block scratch = kernel.body;
  const Pinner survey(scratch, [&](const Site &site) {
    sites.push_back(site);
    return kUnfused;
  });

  std::vector<Contraction> found;
  const auto add = [&](const std::function<size_t(size_t)> &rankAt) {
    Contraction contraction;
    for (size_t i = 0; i < sites.size(); ++i) contraction.push_back(sites[i].choices.at(rankAt(i)));
    contraction.push_back(kUnfused);
    if (found.size() < limit && std::ranges::find(found, contraction) == found.end()) found.push_back(contraction);
  };
  const auto isDoubtful = [&](size_t i) { return sites[i].choices.size() > 2 || sites[i].hasNamedProduct; };
  add([](size_t) { return 0; });
  add([&](size_t i) { return sites[i].choices.size() > 2 ? 1 : 0; });
  add([&](size_t i) { return sites[i].hasNamedProduct ? 1 : 0; });
  for (const bool doubtful : {true, false})
    for (size_t site = 0; site < sites.size(); ++site)
      for (size_t rank = 1; isDoubtful(site) == doubtful && rank < sites[site].choices.size(); ++rank)
        add([&](size_t i) { return i == site ? rank : 0; });
  for (size_t first = 0; first < sites.size() && found.size() < limit; ++first)
    for (size_t second = first + 1; second < sites.size(); ++second)
      add([&](size_t i) { return i == first || i == second ? 1 : 0; });
  return found;
}

void pinContraction(Block &body, const Contraction &contraction) {
  if (contraction.empty()) return;
  size_t next = 0;
  const Pinner pinner(body, [&](const Site &) { return static_cast<Choice>(contraction.at(next++)); });
}

} // namespace warpsmith::rewrite

#include "rewriters/analyses/matrix_product.h"

#include "analysis/ir/half.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/core/simplify_expr.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;
using Factor = MatrixProduct::Operand;

void addConjuncts(const Expr &condition, std::vector<Expr> &all) {
  if (condition->op != Op::LogicalAnd) return all.push_back(condition);
  for (const Expr &part : condition->operands) addConjuncts(part, all);
}

VarSet variablesOf(const MatrixProduct::Indices &indices) {
  VarSet variables;
  for (const MatrixProduct::Index &index : indices) variables.insert(index.variable);
  return variables;
}

/// The narrowest form in which a factor is given.
Factor factorOf(const Expr &value) {
  const std::optional<HalfCall> call = asHalfCall(value);
  const bool widensHalf = call && value->type == Type::F32 && value->operands.size() == 1 &&
                          (call->function == "__half2float" || call->function == "__bfloat162float");
  if (widensHalf) return {value->operands[0], call->format, value};
  Expr narrow = value;
  while (narrow->op == Op::Cast && isInteger(narrow->type) && sizeOf(narrow->type) == 4) narrow = narrow->operands[0];
  return isInteger(narrow->type) && sizeOf(narrow->type) == 1 ? Factor{narrow, narrow->type, value}
                                                              : Factor{value, value->type, value};
}

class ProductReader {
public:
  explicit ProductReader(Program &program) : program_(program), known_(program.facts()) {}

  MatrixProduct product;

  std::optional<Reason> read() {
    const Block body = withoutIdleGuards(program_.nest.body);
    const auto loop = std::ranges::find_if(body, [](const Stmt &stmt) { return stmt.as<For>() != nullptr; });
    if (loop == body.end()) return Reason{"no loop that every point runs sums products"};
    product.location = loop->location;
    product.before = {body.begin(), loop};
    product.after = {loop + 1, body.end()};
    const auto isMemoryWrite = [](const Var &changed) {
      return isMemory(changed) && changed->storage != Storage::Private;
    };
    if (anyStmt(body, [](const Stmt &stmt) { return stmt.as<Effect>() != nullptr; }) ||
        std::ranges::any_of(changedIn(product.before), isMemoryWrite) ||
        anyNode(body, [](const Expr &node) { return isBuiltin(node->op); }))
      return Reason{"a point has atomics, stores before its sum, or depends on the launch's shape", loop->location};
    std::ranges::for_each(product.before, [&](const Stmt &stmt) { define(stmt); });
    if (!descend(*loop))
      return Reason{"the loops do more than to sum one product, or their ranges differ between points", loop->location};
    std::ranges::reverse(product.depth);
    if (!shareOutAxes()) return Reason{"the factors are not each the same along an axis", loop->location};
    if (!shareOutConditions())
      return Reason{"a factor may not exist where its term is left out, or both factors decide that", loop->location};
    return requireUnwritten();
  }

private:
  facts::Assumer requiring() { return program_.plan.requiring(known_, "the launch covers whole matrices"); }

  /// A flat index leaves guards that no point of a whole launch fails.
  Block withoutIdleGuards(Block body) {
    while (!body.empty() && body.back().as<If>() && body.back().as<If>()->otherwise.empty()) {
      const If guard = *body.back().as<If>();
      const auto slack = slackOf(guard.condition, known_);
      if (!slack || !known_.assuming(requiring(), [&] { return known_.holdsNonNegative(*slack); })) break;
      body.pop_back();
      append(body, guard.then);
    }
    return body;
  }

  bool define(const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (!declare || !declare->value || known_.isAssigned(declare->variable)) return false;
    values_[declare->variable] = substitute(declare->value, values_);
    return true;
  }

  bool descend(const Block &block) {
    return !block.empty() &&
           std::all_of(block.begin(), block.end() - 1, [&](const Stmt &stmt) { return define(stmt); }) &&
           descend(block.back());
  }

  bool descend(const Stmt &stmt) {
    if (const auto *branch = stmt.as<If>()) {
      addConjuncts(substitute(branch->condition, values_), conditions_);
      return branch->otherwise.empty() && descend(branch->then);
    }
    if (const auto *loop = stmt.as<For>()) {
      const Polynomial begin = known_.valueOf(loop->begin), end = known_.valueOf(loop->end);
      product.depth.push_back({loop->counter, begin, end - begin});
      return integerValue(loop->step) == 1 && Facts::isUniform(begin) && Facts::isUniform(end) && descend(loop->body);
    }
    const std::optional<Update> update = stmt.as<Assign>() ? asUpdate(stmt) : std::nullopt;
    if (!update || update->op != Op::Add || update->form == Update::Form::Compound ||
        update->type != update->place->type)
      return false;
    Expr term = substitute(update->term, values_);
    while (term->op == Op::Cast && isInteger(term->type) && isInteger(term->operands[0]->type) &&
           sizeOf(term->operands[0]->type) == sizeOf(term->type))
      term = term->operands[0];
    if (term->op != Op::Mul && term->op != Op::RoundedMul) return false;
    product.sum = update->place->variable;
    product.update = substitute(stmt.as<Assign>()->value, values_);
    product.rows = factorOf(term->operands[0]);
    product.columns = factorOf(term->operands[1]);
    if (product.rows.format != product.columns.format && isFloat(term->type)) {
      product.rows = {term->operands[0], term->type, term->operands[0]};
      product.columns = {term->operands[1], term->type, term->operands[1]};
    }
    return true;
  }

  bool followsFromIndices(const Expr &expr) const {
    const VarMap<facts::Bounds> axes = program_.nest.bounds();
    const VarSet counters = variablesOf(product.depth);
    return !anyNode(expr, [&](const Expr &node) {
      const Var &variable = node->variable;
      return variable && (variable->storage == Storage::Local || variable->storage == Storage::Private) &&
             !axes.contains(variable) && !counters.contains(variable);
    });
  }

  bool shareOutAxes() {
    if (!followsFromIndices(product.rows.value) || !followsFromIndices(product.columns.value)) return false;
    if (mentions(product.rows.value, {program_.nest.axes.front().index})) std::swap(product.rows, product.columns);
    for (const Axis &axis : program_.nest.axes) {
      const bool inRows = mentions(product.rows.value, {axis.index});
      const bool inColumns = mentions(product.columns.value, {axis.index});
      (inRows == inColumns ? product.batch
       : inRows            ? product.rows.own
                           : product.columns.own)
          .push_back({axis.index, axis.domain.begin, axis.domain.end - axis.domain.begin});
    }
    return !product.rows.own.empty() && !product.columns.own.empty();
  }

  bool shareOutConditions() {
    const auto decides = [&](const Factor &factor) {
      return std::ranges::any_of(conditions_,
                                 [&](const Expr &test) { return mentions(test, variablesOf(factor.own)); });
    };
    const bool byRows = decides(product.rows), byColumns = decides(product.columns);
    if ((byRows && byColumns) ||
        !std::ranges::all_of(conditions_, [&](const Expr &test) { return followsFromIndices(test); }))
      return false;
    if (!byColumns) product.rows.conditions = conditions_;
    if (!byRows) product.columns.conditions = conditions_;
    return byRows == byColumns ||
           (byRows ? isReadAtBothEnds(product.columns, product.rows) : isReadAtBothEnds(product.rows, product.columns));
  }

  /// Whether some point makes the loops' first trip and some their last. All that lies between is then in the buffer.
  bool isReadAtBothEnds(const Factor &always, const Factor &decider) {
    if (always.value->op != Op::Load) return false;
    const auto rises = [&](const MatrixProduct::Index &counter) {
      const Polynomial offset = known_.offsetOf(always.value);
      const auto step = offset.coefficientOf(ir::ref(counter.variable));
      return step && Facts::isUniform(*step) &&
             !offset.replaced(ir::ref(counter.variable), 0).mentions({counter.variable}) &&
             known_.holdsNonNegative(*step);
    };
    if (!known_.assuming(requiring(), [&] { return std::ranges::all_of(product.depth, rises); })) return false;
    const auto holdsAt = [&](bool isLastTrip, bool isLastPoint) {
      VarMap<Expr> corner;
      for (const auto &[indices, isLast] :
           {std::pair{&std::as_const(product.depth), isLastTrip}, {&decider.own, isLastPoint}})
        for (const auto &[variable, begin, count] : *indices)
          corner[variable] = cast(variable->type, hostExpr(isLast ? begin + count - 1 : begin));
      Expr all;
      for (const Expr &test : conditions_) all = all ? both(all, substitute(test, corner)) : substitute(test, corner);
      return all;
    };
    return std::ranges::all_of(std::array{false, true}, [&](bool isLastTrip) {
      const Expr isMade = either(holdsAt(isLastTrip, false), holdsAt(isLastTrip, true));
      return Facts::isUniform(isMade) && program_.plan.require(isMade, "some point uses each end of a factor");
    });
  }

  std::optional<Reason> requireUnwritten() {
    Block reads{Stmt{Effect{.arguments = conditions_}},
                Stmt{Effect{.arguments = {product.rows.value, product.columns.value}}}};
    for (const Var &buffer : mentionedIn(reads))
      if (isGlobal(buffer) && !makeUnwritten(program_, buffer))
        return Reason{concat("the kernel may write what it reads of ", buffer->name), product.location};
    return std::nullopt;
  }

  Program &program_;
  Facts known_;
  VarMap<Expr> values_;
  std::vector<Expr> conditions_;
};

} // namespace

Polynomial countOf(const MatrixProduct::Indices &indices) {
  Polynomial count = 1;
  for (const MatrixProduct::Index &index : indices) count = count * index.count;
  return count;
}

std::variant<MatrixProduct, Reason> asMatrixProduct(Program &program) {
  ProductReader reader(program);
  if (std::optional<Reason> reason = reader.read()) return *reason;
  return std::move(reader.product);
}

} // namespace warpsmith::rewrite

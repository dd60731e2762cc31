#include "rewriters/passes/nest/merge_indices.h"

#include "analysis/structure/dead_code.h"

namespace warpsmith::rewrite {

using namespace ir;

bool mergeIndices(Program &program, const Expr &inner, const Expr &outer, const Polynomial &stride, const Var &merged) {
  facts::Context context = program.context();
  context.axes[merged] = {.range = {0, kLongestAxis}};
  Facts known(program.nest.body, context);
  const Polynomial whole = Polynomial::of(merged), rowStart = stride * Polynomial::of(outer);

  // The start of a row has the merged index's range, so widening it before the sum changes nothing.
  const facts::Assumer rowStartFits = [&](const Polynomial &value) -> facts::Commitment {
    const Polynomial rows = value.quotient(rowStart);
    if (known.rangeOf(value - rows * rowStart + rows * whole).low < 0) return {};
    return [] {};
  };
  bool found = false;
  const auto merge = [&](const Expr &node) -> Expr {
    if ((node->op != Op::Add && node->op != Op::Sub) || !isInteger(node->type)) return nullptr;
    const Polynomial sum = known.residueOf(node);
    if (!sum.hasAtom(inner)) return nullptr;
    const Polynomial rewritten = sum.replaced(inner, whole - rowStart);
    if (rewritten.hasAtom(outer)) return nullptr;
    found = true;
    return cast(node->type, known.toExpr(rewritten));
  };
  editEachStmt(program.nest.body, [&](Stmt &stmt) {
    for (Expr *slot : expressionsOf(stmt)) {
      *slot = transform(*slot, [&](const Expr &node) {
        const Expr replacement = known.assuming(rowStartFits, [&] { return merge(node); });
        return replacement ? replacement : node;
      });
    }
    known.learn(stmt);
  });
  structure::removeDeadCode(program.nest.body);
  return found;
}

Var namedAsInBody(Program &program, const Var &index) {
  std::string name;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    const auto *declare = stmt.as<Declare>();
    if (!name.empty() || !declare || !declare->value) return;
    Expr value = declare->value;
    while (value->op == Op::Cast) value = value->operands[0];
    if (same(value, ref(index))) name = declare->variable->name;
  });
  if (name.empty()) return index;
  Var renamed = makeLocal(name, Type::I32);
  rename(program.nest.body, {{index, renamed}});
  return renamed;
}

} // namespace warpsmith::rewrite

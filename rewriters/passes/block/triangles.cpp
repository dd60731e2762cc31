#include "rewriters/passes/block/triangles.h"

#include "rewriters/passes/scalar/simplify.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// With fewer points along the axis, most trips would lie outside the common part.
constexpr int64_t kShortestTriangle = 64;

/// The greatest or the least value that a bound takes in a block, if it is uniform but for multiples of axes.
Expr extremeInBlock(Program &program, const Expr &bound, bool isGreatest, const Facts &known) {
  Polynomial rest = known.valueOf(bound);
  VarMap<Expr> corner;
  for (Axis &axis : program.nest.axes) {
    const auto slope = rest.coefficientOf(ir::ref(axis.index)).value_or(Polynomial::of(axis.index)).asConstant();
    if (slope == 0) continue;
    if (!slope || program.plan.onSample(axis.interior.end - axis.interior.begin) < kShortestTriangle) return nullptr;
    if (!axis.band)
      axis.band = {makeLocal(axis.index->name + "_lowest", Type::I32),
                   makeLocal(axis.index->name + "_highest", Type::I32)};
    corner[axis.index] = ir::ref((*slope > 0) == isGreatest ? axis.band->last : axis.band->first);
    rest = rest.replaced(ir::ref(axis.index), 0);
  }
  return Facts::isUniform(rest) ? substitute(known.expand(bound), corner) : nullptr;
}

} // namespace

void splitTriangularLoops(Program &program) {
  const Facts known = program.facts();
  Program split = program;
  Block body;
  for (const Stmt &stmt : program.nest.body) {
    const auto *loop = stmt.as<For>();
    const bool moves = loop && (known.dependsOnAxis(loop->begin) || known.dependsOnAxis(loop->end));
    const bool isCandidate = moves && integerValue(loop->step) == 1 && anyNode(loop->body, isGlobalAccess);
    const Expr from = isCandidate ? extremeInBlock(split, loop->begin, true, known) : nullptr;
    const Expr to = from ? extremeInBlock(split, loop->end, false, known) : nullptr;
    const auto addPart = [&](const Expr &begin, const Expr &end, Unrolling unrolling) {
      append(body, duplicate({Stmt{For{loop->counter, begin, end, loop->step, loop->body, unrolling}, stmt.location}}));
    };
    if (!to) {
      body.push_back(stmt);
      continue;
    }
    if (known.dependsOnAxis(loop->begin)) addPart(loop->begin, least(from, loop->end), Unrolling::Never);
    addPart(from, to, loop->unrolling);
    if (known.dependsOnAxis(loop->end)) addPart(greatest(from, to), loop->end, Unrolling::Never);
  }
  if (body.size() == program.nest.body.size()) return;
  split.nest.body = std::move(body);
  simplify(split);
  program = std::move(split);
}

bool hasStagedItsTiles(const Program &program) { return program.nest.hasTile != nullptr; }

} // namespace warpsmith::rewrite

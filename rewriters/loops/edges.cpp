// Threads may keep any pace, so all of them may make one store before any makes the next.
#include "rewriters/loops/edges.h"

#include "analysis/structure/dead_code.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr size_t kMostEdges = 12;

class EdgeReader {
public:
  EdgeReader(Program &work, const Nest &line, const std::vector<Lattice::Field> &fields)
      : work_(work), line_(line), fields_(fields), known_(enter(work, line)) {
    split(line.body, [](Block code) { return code; });
  }

  std::vector<Nest> edges;

private:
  /// Puts code where it stands in the line's body, behind the declarations and under the tests that it has there.
  using Setting = std::function<Block(Block)>;

  [[noreturn]] void refuse(const Stmt &stmt) const {
    throw Refusal(line_.hasAxes() ? "a launch over a line does more here than to set an edge of the plane"
                                  : "a single thread does more here than to set a cell of the grid",
                  stmt.location);
  }

  void split(const Block &block, const Setting &around) {
    Block declarations;
    const Setting here = [&](Block code) {
      code.insert(code.begin(), declarations.begin(), declarations.end());
      return around(std::move(code));
    };
    for (const Stmt &stmt : block) {
      if (const auto *branch = stmt.as<If>(); branch && known_.isStable(branch->condition)) {
        for (const bool holds : {true, false})
          split(holds ? branch->then : branch->otherwise, [&](Block code) {
            return here({Stmt{If{holds ? branch->condition : negate(branch->condition), std::move(code), {}}}});
          });
      } else if (const auto *declaration = stmt.as<Declare>(); declaration && declaration->value) {
        declarations.push_back(stmt);
        if (hasLoad(declaration->value)) loaded_.insert(declaration->variable);
      } else if (stmt.as<Store>() && edges.size() < kMostEdges) {
        addEdge(stmt, here({stmt}));
      } else {
        refuse(stmt);
      }
    }
  }

  void addEdge(const Stmt &store, Block body) {
    structure::removeDeadCode(body);
    if (std::ranges::any_of(declaredIn(body), [&](const Var &variable) { return outdated_.contains(variable); }))
      refuse(store);
    outdated_.merge(loaded_);
    Nest edge{.axes = line_.axes, .body = duplicate(body)};
    // A single thread counts as a line of one.
    if (edge.hasAxes())
      edge = narrowedToGuards(work_, edge);
    else
      edge.axes = {Axis::over(makeLocal("thread", Type::I32), {0, 1, {0}, {1}})};
    Expr target;
    forEachStmt(edge.body, [&](const Stmt &stmt) { target = stmt.as<Store>() ? targetOf(stmt) : target; });
    if (!target) refuse(store);
    const Axis line = edge.axes[0];
    const Facts known = enter(work_, edge);
    const Polynomial offset = *known.assuming(work_.plan.requiring(known, "an index does not wrap"),
                                              [&] { return std::optional(known.offsetOf(target)); });
    const Polynomial start = offset.replaced(ir::ref(line.index), line.domain.begin);
    const Lattice::Field *field = fieldAt(target, start);
    const std::optional<Polynomial> stride = offset.coefficientOf(ir::ref(line.index));
    if (!field || (line_.hasAxes() && stride != field->strides[0] && stride != field->strides[1])) refuse(store);

    const size_t rank = field->strides[1] == 0 ? 1 : 2, along = line_.hasAxes() && stride != field->strides[0] ? 1 : 0;
    const std::array<Polynomial, 2> first = cellOf(*field, start);
    edge.axes.clear();
    for (size_t axis = 0; axis < rank; ++axis) {
      const Polynomial &begin = first.at(axis), end = begin + (axis == along ? line.domain.end - line.domain.begin : 1);
      if (!work_.plan.requireNonNegative(begin, "the edges lie in the plane")) refuse(store);
      edge.axes.push_back(Axis::over(makeLocal(axis == 0 ? "x" : "y", Type::I32), {begin, end, {begin, 0}, {end}}));
    }
    transform(edge.body, [&](const Expr &node) {
      const auto other = std::ranges::find(fields_, node->variable, &Lattice::Field::buffer);
      if (node->op != Op::Load || other == fields_.end()) return node;
      // This is zero on the edge, and makes each access that of a cell of the grid.
      Polynomial bytes;
      for (size_t axis = 0; axis < rank; ++axis)
        if (axis != along || !line_.hasAxes())
          bytes = bytes + (Polynomial::of(edge.axes[axis].index) - first.at(axis)) * other->strides.at(axis);
      if (bytes.content() % node->unit != 0) refuse(store);
      return withOperands(node, {cast(Type::I64, node->operands[0]) + Facts::toWideExpr(bytes.quotient(node->unit))});
    });
    const Polynomial position = Polynomial::of(edge.axes[along].index) - first.at(along) + line.domain.begin;
    const Var index = makeLocal(line.index->name, Type::I32);
    rename(edge.body, {{line.index, index}});
    edge.body.insert(edge.body.begin(), Stmt{Declare{index, cast(Type::I32, enter(work_, edge).toExpr(position))}});
    edges.push_back(std::move(edge));
  }

  /// The last one that starts at or before the offset, and has a cell there.
  const Lattice::Field *fieldAt(const Expr &target, const Polynomial &offset) const {
    const Lattice::Field *best = nullptr;
    for (const Lattice::Field &field : fields_) {
      if (field.buffer != target->variable || field.type != target->type || !Facts::isUniform(offset) ||
          work_.plan.onSample(offset - field.base).value_or(-1) < 0 ||
          (field.strides[1] != 0 && work_.plan.onSample(field.strides[1]).value_or(0) <= 0))
        continue;
      const auto [x, y] = cellOf(field, offset);
      if (field.offsetOf(x, y) == offset && (!best || work_.plan.onSample(field.base - best->base) > 0)) best = &field;
    }
    return best;
  }

  /// The sample tells the end of one row from the start of the next.
  std::array<Polynomial, 2> cellOf(const Lattice::Field &field, const Polynomial &offset) const {
    const Polynomial bytes = offset - field.base;
    if (field.strides[1] == 0) return {bytes.quotient(field.strides[0]), 0};
    const int64_t row = work_.plan.onSample(bytes).value() / work_.plan.onSample(field.strides[1]).value();
    Polynomial y = bytes.quotient(field.strides[1]);
    y = y + (row - work_.plan.onSample(y).value_or(row));
    return {(bytes - y * field.strides[1]).quotient(field.strides[0]), y};
  }

  Program &work_;
  const Nest &line_;
  const std::vector<Lattice::Field> &fields_;
  Facts known_;
  /// Variables that hold what was loaded, and those of them that a store has followed.
  VarSet loaded_, outdated_;
};

} // namespace

std::vector<Nest> edgesOf(Program &work, const Nest &line, const std::vector<Lattice::Field> &fields) {
  return EdgeReader(work, line, fields).edges;
}

} // namespace warpsmith::rewrite

// Threads may keep any pace, so all of them may make one store before any makes the next.
#include "rewriters/loops/edges.h"

#include "analysis/structure/dead_code.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr size_t kMostEdges = 12;
/// By the axes of the launch.
constexpr std::array kReasons{"a single thread does more here than to set a cell of the grid",
                              "a launch over a line does more here than to set an edge of the grid",
                              "a launch over a plane does more here than to set a face of the volume"};

class EdgeReader {
public:
  EdgeReader(Program &work, const Nest &launch, const std::vector<Lattice::Field> &fields)
      : work_(work), launch_(launch), fields_(fields), known_(enter(work, launch)) {
    split(launch.body, [](Block code) { return code; });
  }

  std::vector<Nest> edges;

private:
  /// Puts code where it stands in the launch's body, behind the declarations and under the tests that it has there.
  using Setting = std::function<Block(Block)>;

  [[noreturn]] void refuse(const Stmt &stmt) const { throw Refusal(kReasons.at(launch_.axes.size()), stmt.location); }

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
    Nest edge{.axes = launch_.axes, .body = duplicate(body)};
    if (edge.hasAxes()) edge = narrowedToGuards(work_, edge);
    Expr target;
    forEachStmt(edge.body, [&](const Stmt &stmt) { target = stmt.as<Store>() ? targetOf(stmt) : target; });
    if (!target) refuse(store);
    const Facts known = enter(work_, edge);
    const Polynomial offset = work_.plan.unwrappedOffsetOf(target, known);
    const std::vector<Axis> threads = std::exchange(edge.axes, {});
    Polynomial start = offset;
    for (const Axis &line : threads) start = start.replaced(ir::ref(line.index), line.domain.begin);
    const Lattice::Field *field = fieldAt(target, start);
    if (!field) refuse(store);

    // For each axis of the grid, the one of the launch that runs along it.
    std::array<const Axis *, Lattice::kAxes> along{};
    for (const Axis &line : threads) {
      const auto axis =
          static_cast<size_t>(std::ranges::find(field->strides, offset.coefficientOf(ir::ref(line.index)).value_or(0)) -
                              field->strides.begin());
      if (axis >= field->rank() || std::exchange(along.at(axis), &line)) refuse(store);
    }
    const Lattice::Point first = cellOf(*field, start);
    for (size_t axis = 0; axis < field->rank(); ++axis) {
      const Axis *line = along.at(axis);
      const Polynomial &begin = first.at(axis), end = begin + (line ? line->domain.end - line->domain.begin : 1);
      if (!work_.plan.requireNonNegative(begin, "the edges lie in the grid")) refuse(store);
      edge.axes.push_back(Axis::over(makeLocal(concat("xyz"[axis]), Type::I32), {begin, end, {begin, 0}, {end}}));
    }
    transform(edge.body, [&](const Expr &node) {
      const auto other = std::ranges::find(fields_, node->variable, &Lattice::Field::buffer);
      if (node->op != Op::Load || other == fields_.end()) return node;
      // This is zero on the edge, and makes each access that of a cell of the grid.
      Polynomial bytes;
      for (size_t axis = 0; axis < edge.axes.size(); ++axis)
        if (!along.at(axis))
          bytes = bytes + (Polynomial::of(edge.axes[axis].index) - first.at(axis)) * other->strides.at(axis);
      if (bytes.content() % node->unit != 0) refuse(store);
      return withOperands(node, {cast(Type::I64, node->operands[0]) + Facts::toWideExpr(bytes.quotient(node->unit))});
    });
    for (size_t axis = 0; axis < edge.axes.size(); ++axis) {
      const Axis *line = along.at(axis);
      if (!line) continue;
      const Polynomial position = Polynomial::of(edge.axes[axis].index) - first.at(axis) + line->domain.begin;
      const Var index = makeLocal(line->index->name, Type::I32);
      rename(edge.body, {{line->index, index}});
      edge.body.insert(edge.body.begin(), Stmt{Declare{index, cast(Type::I32, enter(work_, edge).toExpr(position))}});
    }
    edges.push_back(std::move(edge));
  }

  /// The last one that starts at or before the offset, and has a cell there.
  const Lattice::Field *fieldAt(const Expr &target, const Polynomial &offset) const {
    const Lattice::Field *best = nullptr;
    for (const Lattice::Field &field : fields_) {
      if (field.buffer != target->variable || field.type != target->type || !Facts::isUniform(offset) ||
          work_.plan.onSample(offset - field.base).value_or(-1) < 0 ||
          std::ranges::any_of(std::span(field.strides).first(field.rank()),
                              [&](const Polynomial &stride) { return work_.plan.onSample(stride).value_or(0) <= 0; }))
        continue;
      if (field.offsetOf(cellOf(field, offset)) == offset &&
          (!best || work_.plan.onSample(field.base - best->base) > 0))
        best = &field;
    }
    return best;
  }

  /// The sample tells the end of one row from the start of the next.
  Lattice::Point cellOf(const Lattice::Field &field, const Polynomial &offset) const {
    Polynomial bytes = offset - field.base;
    Lattice::Point cell;
    for (size_t axis = field.rank(); axis-- > 1;) {
      const Polynomial &stride = field.strides.at(axis), rows = bytes.quotient(stride);
      const int64_t sampled = work_.plan.onSample(bytes).value() / work_.plan.onSample(stride).value();
      cell.at(axis) = rows + (sampled - work_.plan.onSample(rows).value_or(sampled));
      bytes = bytes - cell.at(axis) * stride;
    }
    cell[0] = bytes.quotient(field.strides[0]);
    return cell;
  }

  Program &work_;
  const Nest &launch_;
  const std::vector<Lattice::Field> &fields_;
  Facts known_;
  /// Variables that hold what was loaded, and those of them that a store has followed.
  VarSet loaded_, outdated_;
};

} // namespace

std::vector<Nest> edgesOf(Program &work, const Nest &launch, const std::vector<Lattice::Field> &fields) {
  return EdgeReader(work, launch, fields).edges;
}

} // namespace warpsmith::rewrite

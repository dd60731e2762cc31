#include "rewriters/analyses/access.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/block/separate.h"
#include "rewriters/passes/scalar/simplify.h"

#include "rewriters/analyses/data_flow.h"
#include "rewriters/analyses/reductions.h"
#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Smaller masks have too little to share.
constexpr int64_t kFewestMaskSide = 5;
/// How far a weight may be from the product of its row's and column's, relative to the middle weight: a few roundings.
constexpr double kRankTolerance = 0x1p-22;

/// `total += value * weight` at the end of the inner one of two unrolled loops.
struct WeightedWindow {
  For rows, columns;
  Var total;
  Expr value, weight;
};

bool isWindowLoop(const For *loop) {
  return loop && loop->unrolling == Unrolling::Full && integerValue(loop->step) == 1 &&
         tripsOf(*loop).value_or(0) >= kFewestMaskSide && !loop->body.empty() &&
         std::all_of(loop->body.begin(), loop->body.end() - 1,
                     [](const Stmt &stmt) { return stmt.as<Declare>() != nullptr; });
}

std::optional<WeightedWindow> asWeightedWindow(const Stmt &stmt, const Facts &known) {
  const auto *rows = stmt.as<For>();
  const auto *columns = isWindowLoop(rows) ? rows->body.back().as<For>() : nullptr;
  const std::optional<Update> update = isWindowLoop(columns) ? asUpdate(columns->body.back()) : std::nullopt;
  if (!update || update->op != Op::Add || !isFloat(update->type) || !update->term || !isMultiply(update->term))
    return std::nullopt;
  const Var &total = update->place->variable;
  if (isMemory(total) || declaredIn({stmt}).contains(total) || !isOnlyUpdated({stmt}, total)) return std::nullopt;
  const Expr &product = update->term;
  for (const int side : {0, 1}) {
    Expr weight = product->operands[side];
    for (const Stmt &named : columns->body)
      if (weight->op == Op::Variable && declaredBy(named) == weight->variable && named.as<Declare>()->value)
        weight = named.as<Declare>()->value;
    if (weight->op != Op::Load || weight->variable->storage == Storage::Private) continue;
    const Expr index = known.expand(weight->operands[0]);
    if (followsFrom({rows->counter, columns->counter}, index, known) &&
        !anyNode(index, [](const Expr &node) { return isBuiltin(node->op); }))
      return WeightedWindow{*rows, *columns, total, product->operands[1 - side], withOperands(weight, {index})};
  }
  return std::nullopt;
}

class MaskSeparator {
public:
  MaskSeparator(Program &program, WeightedWindow window)
      : program_(program), window_(std::move(window)), type_(window_.total->type) {}

  std::optional<Stmt> separate(const Stmt &original) {
    const Var &mask = window_.weight->variable;
    const int64_t height = *tripsOf(window_.rows), width = *tripsOf(window_.columns);
    if (!makeUnwritten(program_, mask)) return std::nullopt;
    factors_ = allocateShared(program_, mask->name + "_factors", type_, width + height);
    if (!factors_) return std::nullopt;
    const Var isRankOne = makeLocal("is_separable", Type::I32);
    append(program_.nest.prologue, factorize(width, height, isRankOne));

    const Var row = makeLocal(window_.total->name + "_row", type_);
    const auto tripOf = [](const For &loop) { return cast(Type::I32, loop.counter - loop.begin); };
    For rows = window_.rows, columns = window_.columns;
    columns.body.back().node = Assign{row, fma(window_.value, factor(tripOf(columns)), ir::ref(row))};
    rows.body.pop_back();
    const Expr rowWeight = factor(tripOf(rows) + number(width));
    append(rows.body, {Stmt{Declare{row, constant({type_, 0})}}, Stmt{columns},
                       Stmt{Assign{window_.total, fma(ir::ref(row), rowWeight, ir::ref(window_.total))}}});
    program_.nest.blockWide.insert(isRankOne);
    return Stmt{If{ne(isRankOne, number(0)), duplicate({Stmt{rows}}), {original}}, original.location};
  }

private:
  static Expr number(int64_t value) { return integer(Type::I32, value); }
  Expr factor(const Expr &index) const { return load(type_, factors_, index, sizeOf(type_)); }

  Expr weightAt(const Expr &row, const Expr &column) const {
    const auto counterAt = [](const For &loop, const Expr &trip) {
      return loop.begin + cast(loop.counter->type, trip);
    };
    return substitute(window_.weight, {{window_.rows.counter, counterAt(window_.rows, row)},
                                       {window_.columns.counter, counterAt(window_.columns, column)}});
  }

  /// The factors are the middle row, and the middle column over the middle weight. NaNs and infinities fail the test.
  Block factorize(int64_t width, int64_t height, const Var &isRankOne) const {
    const Var entry = makeLocal("entry", Type::I32), fits = makeLocal("fits", Type::Bool),
              across = makeLocal("across", type_), down = makeLocal("down", type_);
    const Expr row = entry / number(width), column = entry % number(width);
    const Expr middleRow = number(height / 2), middleColumn = number(width / 2),
               middle = weightAt(middleRow, middleColumn);
    const auto magnitude = [&](const Expr &value) {
      return call(type_, type_ == Type::F32 ? "fabsf" : "fabs", {value});
    };
    const Expr error = magnitude(fma(ir::ref(across), ir::ref(down), unary(Op::Neg, weightAt(row, column))));
    const Expr allowed = magnitude(middle) * constant(Scalar::ofFloat(type_, kRankTolerance));
    const Block check{Stmt{Declare{across, weightAt(middleRow, column)}},
                      Stmt{Declare{down, weightAt(row, middleColumn) / middle}},
                      Stmt{Assign{fits, both(fits, le(error, allowed))}},
                      Stmt{If{eq(row, number(0)), {Stmt{Store{factor(column), ir::ref(across)}}}, {}}},
                      Stmt{If{eq(column, number(0)), {Stmt{Store{factor(row + number(width)), ir::ref(down)}}}, {}}}};
    return {
        Stmt{Declare{fits, boolean(true)}}, sharedOut(entry, 0, width * height, check),
        Stmt{Effect{EffectKind::Barrier, "__syncthreads_and", isRankOne, nullptr, {cast(Type::I32, ir::ref(fits))}}}};
  }

  Program &program_;
  WeightedWindow window_;
  Type type_;
  Var factors_;
};

} // namespace

void separateMasks(Program &program) {
  const Facts known = program.facts();
  Block body = program.nest.body;
  // Only a window that every point takes is sure to have a mask that the block may read.
  for (Stmt &stmt : body) {
    auto window = asWeightedWindow(stmt, known);
    if (!window) continue;
    const std::string name = window->weight->variable->name;
    if (program.schedule.numerics == Numerics::Exact) {
      program.log.decline(Rewrite::Separate, "separating " + name + " needs --numerics reorder", stmt.location);
    } else if (auto separated = MaskSeparator(program, std::move(*window)).separate(stmt)) {
      stmt = std::move(*separated);
      program.log.note(Rewrite::Separate, name);
    }
  }
  program.nest.body = std::move(body);
}

} // namespace warpsmith::rewrite

#include "rewriters/arithmetic/data_flow.h"
#include "rewriters/arithmetic/lut.h"
#include "rewriters/passes/block_code.h"
#include "rewriters/passes/simplify.h"
#include "support/text.h"

#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kIntervals = 1024;
/// Of the tolerance, which the rest of the kernel needs some of too.
constexpr double kErrorShare = 0.25;

class Interpolator {
public:
  explicit Interpolator(Program &program)
      : program_(program), formulas_(program.body), reach_(program.schedule.tableReach),
        low_(reach_ == 1 ? 0 : -reach_) {}

  bool found = false;

  Expr visit(const Expr &expr, const Location &where) {
    const Expr formula = formulas_.spelledOut(expr);
    const auto inputs = inputsOf(formula);
    const auto isSlow = [](const Expr &node) {
      return node->op == Op::Call && isCostly(node) && node->name != "sqrtf" && node->name != "rsqrtf" &&
             !inputsOf(node).empty();
    };
    const bool suits = expr->op != Op::Variable && expr->type == Type::F32 && inputs.size() == 1 &&
                       (*inputs.begin())->type == Type::F32 && anyNode(expr, isSlow) && !anyNode(formula, isRough);
    program_.couldInterpolate |= suits;
    if (suits && reach_ > 0)
      if (Expr entry = lookUp(expr, formula, *inputs.begin(), where)) return entry;
    return withDataOperands(expr, [&](const Expr &operand) { return visit(operand, where); });
  }

private:
  /// A jump or a corner could lie inside an interval without showing at its middle.
  static bool isRough(const Expr &node) {
    const bool rounds = node->name.find("round") != std::string::npos || node->name.starts_with("floor") ||
                        node->name.starts_with("ceil") || node->name.starts_with("trunc") ||
                        node->name.starts_with("fmod") || node->name.find("int") != std::string::npos;
    const bool leavesFloats = !isFloat(node->type) && !node->operands.empty() && isFloat(node->operands[0]->type);
    return rounds || node->op == Op::Select || leavesFloats || isPartial(node);
  }

  static Expr real(double value) { return constant(Scalar::ofFloat(Type::F32, value)); }

  Expr lookUp(const Expr &exact, const Expr &formula, const Expr &input, const Location &where) {
    const Var table = allocateShared(program_, "curve", Type::F32, 2 * kIntervals);
    if (!table) return nullptr;
    const double scale = kIntervals / (reach_ - low_);
    const auto entryAt = [&](const Expr &interval, int part) {
      return load(Type::F32, table,
                  binary(Op::Add, binary(Op::Mul, interval, integer(Type::I32, 2)), integer(Type::I32, part)), 4);
    };
    const Var interval = makeLocal("interval", Type::I32), start = makeLocal("start", Type::F32),
              rise = makeLocal("rise", Type::F32), middle = makeLocal("middle", Type::F32);
    const auto valueAt = [&](double fraction) {
      const Expr x = fma(cast(Type::F32, ir::ref(interval)), real(1 / scale), real(low_ + fraction / scale));
      return transform(formula, [&](const Expr &node) { return same(node, input) ? x : node; });
    };
    const auto magnitude = [](const Expr &value) { return call(Type::F32, "fabsf", {value}); };
    const Expr error = magnitude(binary(Op::Sub, fma(ir::ref(rise), real(0.5), ir::ref(start)), ir::ref(middle)));
    const Expr isClose = binary(
        Op::Lt, error, binary(Op::Mul, magnitude(ir::ref(middle)), real(program_.schedule.tolerance * kErrorShare)));
    program_.prologue.push_back(
        sharedOut(interval, 0, kIntervals,
                  {Stmt{Declare{start, valueAt(0)}}, Stmt{Declare{middle, valueAt(0.5)}},
                   Stmt{Declare{rise, binary(Op::Sub, valueAt(1), ir::ref(start))}},
                   Stmt{Store{entryAt(ir::ref(interval), 0), ir::ref(start)}},
                   Stmt{Store{entryAt(ir::ref(interval), 1), select(isClose, ir::ref(rise), real(NAN))}}}));

    const Expr position = fma(input, real(scale), real(-low_ * scale)), whole = cast(Type::I32, position);
    const Expr isInside =
        binary(Op::LogicalAnd, binary(Op::Ge, position, real(0)), binary(Op::Lt, position, real(kIntervals)));
    // Taken from the input and not from the position, whose rounding would lose its low bits.
    const Expr fraction = fma(input, real(scale), binary(Op::Sub, real(-low_ * scale), cast(Type::F32, whole)));
    const Expr isUsable = binary(Op::LogicalAnd, isInside, binary(Op::Eq, entryAt(whole, 1), entryAt(whole, 1)));
    program_.note(Rewrite::Lut, concat("interpolated on [", low_, ", ", reach_, ") at line ", where.line));
    found = true;
    return select(isUsable, fma(entryAt(whole, 1), fraction, entryAt(whole, 0)), exact);
  }

  Program &program_;
  Formulas formulas_;
  double reach_, low_;
};

} // namespace

void interpolate(Program &program) {
  if (program.schedule.numerics != Numerics::Fast) return;
  Interpolator interpolator(program);
  rewriteData(program.body, [&](const Expr &expr, const Location &where) { return interpolator.visit(expr, where); });
  if (!interpolator.found) return;
  program.prologue.push_back(barrier());
  simplify(program);
}

} // namespace warpsmith::rewrite

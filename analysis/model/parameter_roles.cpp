#include "analysis/model/parameter_roles.h"

#include "analysis/ir/walk.h"
#include "analysis/model/dependences.h"

#include <algorithm>
#include <bit>

namespace warpsmith::model {
namespace {

using namespace ir;

constexpr unsigned kAxisZ = 4;
constexpr int64_t kShortestRow = 32;

/// The ways in which a parameter is used. A coordinate is any value that differs between threads.
struct Uses {
  bool bounds = false;      ///< coordinate < p
  bool boundsAlone = false; ///< The same, with no other parameter beside it.
  bool boundsFlat = false;  ///< The same, of a coordinate that has several axes.
  bool margin = false;      ///< coordinate < q - p, or coordinate + p < q
  bool divides = false;     ///< coordinate / p, or coordinate % p
  bool wraps = false;       ///< coordinate % p
  unsigned scaledAxes = 0;  ///< coordinate * p
  bool scalesCounter = false;
  bool beginsLoop = false;
  bool endsLoop = false;
  bool endsWindow = false; ///< It ends a loop whose counter is added to a coordinate.
};

class Survey {
public:
  explicit Survey(const Kernel &kernel) : kernel_(kernel), dependences_(kernel.body, false) {
    const VarSet assigned = changedIn(kernel.body);
    forEachStmt(kernel.body, [&](const Stmt &stmt) {
      const auto *declare = stmt.as<Declare>();
      if (declare && declare->value && !assigned.contains(declare->variable))
        definitions_[declare->variable] = declare->value;
    });
    forEachStmt(kernel.body, [&](const Stmt &stmt) {
      if (const auto *loop = stmt.as<For>()) noteLoop(*loop);
    });
    forEachNode(kernel.body, [&](const Expr &node) { note(node); });
  }

  ParameterRoles conclude() {
    const int axes = std::popcount(result_.threadAxes | result_.blockAxes);
    int splits = 0;
    for (const auto &[parameter, uses] : uses_) {
      guarded_ |= uses.bounds;
      if (axes == 1 && uses.divides && (uses.wraps || uses.scaledAxes != 0) && !uses.boundsAlone) ++splits;
    }
    result_.rank = std::clamp(axes + splits, 1, 4);
    for (const Var &parameter : kernel_.parameters)
      if (parameter->storage == Storage::Parameter && isInteger(parameter->type))
        result_.roles[parameter] = roleOf(parameter, axes);
    return result_;
  }

private:
  Role roleOf(const Var &parameter, int axes) {
    const Uses &uses = uses_[parameter];
    const bool scales = uses.scaledAxes != 0 && dependences_.steering().contains(parameter);
    const bool splitsFlat = axes == 1 && result_.rank > 1 && uses.boundsAlone && !uses.divides;
    if ((uses.boundsFlat || splitsFlat) && !scales && !uses.margin) return Role::Total;
    if (uses.beginsLoop && uses.endsLoop && !scales) return Role::Radius;
    if ((uses.bounds && (scales || !uses.margin)) || uses.wraps) return Role::Extent;
    // What scales every axis is a count of channels or a step, since a row stride leaves one axis alone.
    const bool scalesAll = guarded_ && axes > 1 && std::popcount(uses.scaledAxes) == axes;
    if (scales && scalesAll) return uses.endsLoop ? Role::Window : Role::Radius;
    if (scales && (uses.endsLoop || uses.divides)) return Role::Extent;
    if (scales) return uses.scaledAxes == kAxisZ && !scalesStride(parameter) ? Role::Slice : Role::Stride;
    if (uses.endsWindow) return Role::Window;
    if (uses.endsLoop) return Role::Length;
    if (uses.margin) return Role::Radius;
    if (!dependences_.steering().contains(parameter)) return Role::Other;
    return uses.scalesCounter && !uses.divides ? Role::Stride : Role::Offset;
  }

  /// Whether the parameter is multiplied by another, as the height is in (z * height + y) * width.
  bool scalesStride(const Var &parameter) const {
    return anyNode(kernel_.body, [&](const Expr &node) {
      const VarSet factors = node->op == Op::Mul ? parametersOf(node) : VarSet();
      return factors.size() > 1 && factors.contains(parameter);
    });
  }

  VarSet parametersOf(const Expr &expr) const {
    VarSet variables = dependences_.of(expr).variables;
    std::erase_if(variables, [](const Var &variable) { return variable->storage != Storage::Parameter; });
    return variables;
  }

  unsigned axesOf(const Expr &expr) const { return dependences_.of(expr).axes(); }

  /// Looks through conversions and through variables that are never assigned.
  Expr resolve(Expr expr) const {
    while (true) {
      if (expr->op == Op::Cast)
        expr = expr->operands[0];
      else if (expr->op == Op::Variable && definitions_.contains(expr->variable))
        expr = definitions_.at(expr->variable);
      else
        return expr;
    }
  }

  /// Visits the terms of a sum, each with whether it is subtracted.
  void forEachTerm(const Expr &sum, bool negated, const std::function<void(const Expr &, bool)> &visit) const {
    const Expr expr = resolve(sum);
    if (expr->op == Op::Neg) {
      forEachTerm(expr->operands[0], !negated, visit);
    } else if (expr->op == Op::Add || expr->op == Op::Sub) {
      forEachTerm(expr->operands[0], negated, visit);
      forEachTerm(expr->operands[1], negated != (expr->op == Op::Sub), visit);
    } else {
      visit(expr, negated);
    }
  }

  void noteBound(const Expr &coordinate, const Expr &bound) {
    const unsigned axes = axesOf(coordinate);
    const VarSet all = parametersOf(bound);
    if (axes == 0 || axesOf(bound) != 0 || all.empty()) return;
    forEachTerm(bound, false, [&](const Expr &term, bool negated) {
      for (const Var &parameter : parametersOf(term)) {
        Uses &uses = uses_[parameter];
        (negated ? uses.margin : uses.bounds) = true;
        uses.boundsAlone |= all.size() == 1 && parametersOf(coordinate).empty();
        uses.boundsFlat |= all.size() == 1 && std::popcount(axes) > 1 && !parametersOf(coordinate).empty();
      }
    });
    forEachTerm(coordinate, false, [&](const Expr &term, bool) {
      if (term->op == Op::Variable && term->variable->storage == Storage::Parameter && !all.contains(term->variable))
        uses_[term->variable].margin = true;
    });
  }

  void noteLoop(const For &loop) {
    noteBound(loop.begin, loop.end);
    // A window that is clipped to the image has the extent in its end, but under a Min.
    VarSet ends = parametersOf(loop.end);
    const VarSet begins = parametersOf(loop.begin);
    if (axesOf(loop.end) != 0 && !begins.empty())
      std::erase_if(ends, [&](const Var &parameter) { return !begins.contains(parameter); });
    for (const Var &parameter : ends) {
      Uses &uses = uses_[parameter];
      uses.endsLoop = true;
      uses.beginsLoop |= begins.contains(parameter);
      uses.endsWindow |= axesOf(loop.end) != 0;
    }
    loopEnds_[loop.counter] = ends;
  }

  /// Whether every term that varies is scaled by a large constant, as a row's number is by a fixed stride.
  bool countsRows(const Expr &sum) const {
    const auto isStride = [&](const Expr &factor) { return integerValue(resolve(factor)).value_or(0) >= kShortestRow; };
    bool all = true;
    forEachTerm(sum, false, [&](const Expr &term, bool) {
      all &= term->op == Op::Constant || (term->op == Op::Mul && std::ranges::any_of(term->operands, isStride));
    });
    return all;
  }

  void noteSum(const Expr &coordinate, const Expr &addend) {
    const Sources sources = dependences_.of(addend);
    if (axesOf(coordinate) == 0 || sources.axes() != 0 || countsRows(coordinate) || countsRows(addend)) return;
    const VarSet parameters = parametersOf(addend);
    for (const Var &counter : sources.variables) {
      const auto ends = loopEnds_.find(counter);
      if (ends == loopEnds_.end() || !std::ranges::includes(ends->second, parameters, ByCreation())) continue;
      for (const Var &parameter : ends->second) uses_[parameter].endsWindow = true;
    }
  }

  void noteProduct(const Expr &scaled, const Expr &factor) {
    const Sources sources = dependences_.of(scaled);
    if (axesOf(factor) != 0) return;
    const bool ofCounter = std::ranges::any_of(sources.variables, [&](const Var &v) { return loopEnds_.contains(v); });
    const VarSet parameters = parametersOf(factor);
    for (const Var &parameter : parameters) {
      uses_[parameter].scaledAxes |= sources.axes();
      uses_[parameter].scalesCounter |= ofCounter;
    }
    if (parameters.empty() && sources.threadAxes == 0 && sources.variables.empty())
      result_.tiledAxes |= sources.blockAxes;
  }

  void noteImpliedBlock(const Expr &sum) {
    std::array<int64_t, 3> factors{};
    unsigned threads = 0;
    forEachTerm(sum, false, [&](const Expr &term, bool) {
      if (term->op == Op::ThreadIdx) threads |= 1U << term->dimension;
      for (int side = 0; term->op == Op::Mul && side < 2; ++side)
        if (const Expr index = resolve(term->operands[side]); index->op == Op::BlockIdx)
          factors.at(index->dimension) = integerValue(resolve(term->operands[1 - side])).value_or(0);
    });
    for (int axis = 0; axis < 3; ++axis)
      if ((threads >> axis & 1) != 0 && factors.at(axis) > 0 && factors.at(axis) <= 1024)
        result_.impliedBlock.at(axis) = factors.at(axis);
  }

  void note(const Expr &node) {
    if (node->op == Op::ThreadIdx) result_.threadAxes |= 1U << node->dimension;
    if (node->op == Op::BlockIdx) result_.blockAxes |= 1U << node->dimension;
    if (node->operands.size() != 2 || !isInteger(node->operands[0]->type)) return;
    if (node->op == Op::Add) noteImpliedBlock(node);
    for (int side = 0; side < 2; ++side) {
      const Expr &one = node->operands[side], &other = node->operands[1 - side];
      if (isComparison(node->op) || node->op == Op::Min) noteBound(one, other);
      if (node->op == Op::Add || node->op == Op::Sub) noteSum(one, other);
      if (node->op == Op::Mul || node->op == Op::Shl || node->op == Op::Call) noteProduct(one, other);
    }
    if ((node->op == Op::Div || node->op == Op::Rem) && axesOf(node->operands[0]) != 0) {
      for (const Var &parameter : parametersOf(node->operands[1])) {
        uses_[parameter].divides = true;
        uses_[parameter].wraps |= node->op == Op::Rem;
      }
    }
  }

  const Kernel &kernel_;
  Dependences dependences_;
  VarMap<Expr> definitions_;
  /// For each loop counter, the parameters that end its loop.
  VarMap<VarSet> loopEnds_;
  VarMap<Uses> uses_;
  bool guarded_ = false;
  ParameterRoles result_;
};

} // namespace

ParameterRoles findParameterRoles(const Kernel &kernel) { return Survey(kernel).conclude(); }

bool isSize(Role role) { return role <= Role::Length; }

} // namespace warpsmith::model

#include "rewriters/analyses/access.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kMostInstances = 1024;

class Collector {
public:
  Collector(const Program &program, const Facts &known) : program_(program), known_(known) {}

  std::vector<Access> accesses;
  size_t position = 0;

  void visit(Stmt &stmt, bool regular) {
    const Expr target = targetOf(stmt);
    const int loopsOutside = openLoops_;
    if (stmt.as<While>()) ++openLoops_;
    for (const Expr &expr : expressionsOf(std::as_const(stmt))) {
      // A Transfer moves more than its Load says, so it never counts as regular.
      visit(expr, stmt, regular && !stmt.as<Transfer>() && !stmt.as<While>(), expr == target);
    }
    if (auto *loop = stmt.as<For>()) {
      visitLoop(*loop, regular);
    } else {
      for (Block *inner : blocksOf(stmt))
        for (Stmt &child : *inner) visit(child, false);
    }
    openLoops_ = loopsOutside;
  }

private:
  void visit(const Expr &node, Stmt &stmt, bool regular, bool isTarget) {

    for (size_t i = 0; i < node->operands.size(); ++i)
      visit(node->operands[i], stmt, regular && (i == 0 || !isLazy(node)), false);
    if (!isGlobalAccess(node)) return;
    const Polynomial offset = known_.offsetOf(node);
    // On each pass only some lanes of a skewed loop run, so it must not matter which.
    const bool isSkewed = skewGuards_ > 0 && (isTarget || offset.mentions(program_.nest.skewed));
    accesses.push_back({node, &stmt, accesses.size(), position, isTarget,
                        regular && !isSkewed && !(isTarget && stmt.as<Effect>()),
                        openLoops_ == 0 && !stmt.as<Transfer>(), repeats_, offset});
  }

  void visitLoop(For &loop, bool regular) {
    const auto trips = tripsOf(loop);
    const bool unrolled = trips && loop.unrolling == Unrolling::Full;
    if (unrolled)
      repeats_.push_back({loop.counter, *integerValue(loop.begin), *integerValue(loop.step), *trips, accesses.size()});
    if (!unrolled || *trips == 0 || program_.nest.streamed.contains(loop.counter)) {
      regular = false;
      ++openLoops_;
    }
    for (Stmt &child : loop.body) {
      auto *guard = program_.nest.skewed.contains(loop.counter) ? child.as<If>() : nullptr;
      if (!guard) {
        visit(child, regular);
        continue;
      }
      ++skewGuards_;
      for (Stmt &inner : guard->then) visit(inner, regular);
      --skewGuards_;
    }
    if (unrolled) repeats_.pop_back();
  }

  const Program &program_;
  const Facts &known_;
  std::vector<Repeat> repeats_;
  int skewGuards_ = 0;
  /// Enclosing loops whose trips a window does not span.
  int openLoops_ = 0;
};

/// One execution of an access by one point of the nest.
struct Instance {
  std::vector<int64_t> time;
  int64_t offset = 0;
};

/// `common` is the part of the offset that is the same for all instances.
struct Instances {
  std::vector<Instance> all{{}};
  Polynomial common;
};

std::optional<Instances> instancesOf(const Access &access, const Program &program) {
  Instances instances{.common = access.offset};
  for (const Repeat &repeat : access.repeats) {
    const Expr counter = ref(repeat.counter);
    if (program.nest.isLane(repeat.counter)) {
      // Each region has its own lane counters, and the same point has the same lane in all.
      instances.common = instances.common.replaced(
          counter, Polynomial::of(program.nest.axes[*program.nest.inner.at(repeat.counter).along].index));
      continue;
    }
    const auto slope = instances.common.coefficientOf(counter).value_or(Polynomial::of(counter)).asConstant();
    instances.common = instances.common.replaced(counter, 0);
    if (!slope || instances.common.mentions({repeat.counter}) ||
        std::ssize(instances.all) * repeat.trips > kMostInstances)
      return std::nullopt;
    std::vector<Instance> repeated;
    for (const Instance &outer : instances.all) {
      for (int64_t trip = 0; trip < repeat.trips; ++trip) {
        Instance &inner = repeated.emplace_back(outer);
        inner.time.insert(inner.time.end(), {static_cast<int64_t>(repeat.firstAccess), trip});
        inner.offset += *slope * (repeat.first + trip * repeat.step);
      }
    }
    instances.all = std::move(repeated);
  }
  for (Instance &instance : instances.all) instance.time.push_back(static_cast<int64_t>(access.order));
  return instances;
}

bool shareLoop(const Access &a, const Access &b, const Program &program) {
  return std::ranges::any_of(a.repeats, [&](const Repeat &repeat) {
    return !program.nest.isLane(repeat.counter) &&
           std::ranges::find(b.repeats, repeat.counter, &Repeat::counter) != b.repeats.end();
  });
}

} // namespace

bool followsFrom(const VarSet &variables, const Expr &expr, const Facts &known) {
  return !anyNode(known.expand(expr), [&](const Expr &node) {
    return node->op == Op::Load ||
           (node->op == Op::Variable && !variables.contains(node->variable) && !Facts::isUniform(node));
  });
}

Expr replaceNodes(const Expr &expr, const std::map<Expr, Expr> &replacements) {
  if (const auto found = replacements.find(expr); found != replacements.end()) return found->second;
  std::vector<Expr> operands;
  for (const Expr &operand : expr->operands) operands.push_back(replaceNodes(operand, replacements));
  return withOperands(expr, std::move(operands));
}

void replaceNodes(const std::map<Stmt *, std::map<Expr, Expr>> &replacements) {
  for (const auto &[stmt, nodes] : replacements)
    for (Expr *slot : expressionsOf(*stmt)) *slot = replaceNodes(*slot, nodes);
}

Expr loadAt(Type type, const Var &memory, const Polynomial &offset, int unit, const Facts &known) {
  if (offset.content() % unit != 0) unit = 1;
  return load(type, memory, known.toExpr(offset.quotient(unit)), unit);
}

Expr replaceEager(const Expr &expr, const ExprMap &replace) {
  if (Expr replaced = replace(expr)) return replaced;
  std::vector<Expr> operands = expr->operands;
  for (size_t i = 0; i < (isLazy(expr) ? 1 : operands.size()); ++i) operands[i] = replaceEager(operands[i], replace);
  return withOperands(expr, std::move(operands));
}

bool isIrregularUse(const Expr &node, const Var &array) {
  return node->variable == array &&
         (node->op != Op::Load || node->type != array->type || node->unit != sizeOf(array->type));
}

std::vector<Access> accessesOf(Block &block, size_t begin, size_t end, const Program &program, const Facts &known) {
  Collector collector(program, known);
  for (collector.position = begin; collector.position < end; ++collector.position)
    collector.visit(block[collector.position], true);
  return std::move(collector.accesses);
}

std::vector<Access> accessesOverAllTrips(Block &block, Program program, const Facts &known) {
  program.nest.streamed.clear();
  return accessesOf(block, 0, block.size(), program, known);
}

bool mayPrecede(const std::vector<Access> &accesses, size_t first, size_t second, const Program &program) {
  const Access &a = accesses[first], &b = accesses[second];
  if (first >= second && !shareLoop(a, b, program)) return false;
  if (a.buffer() != b.buffer() || a.stmt->as<Transfer>() || b.stmt->as<Transfer>()) return true;
  const auto earlier = instancesOf(a, program), later = instancesOf(b, program);
  const auto distance = earlier && later ? (later->common - earlier->common).asConstant() : std::nullopt;
  if (!distance) return true;
  for (const Instance &x : earlier->all) {
    for (const Instance &y : later->all) {
      const int64_t apart = *distance + y.offset - x.offset;
      if (apart < sizeOf(a.node->type) && -apart < sizeOf(b.node->type) && x.time < y.time) return true;
    }
  }
  return false;
}

} // namespace warpsmith::rewrite

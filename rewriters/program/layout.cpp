#include "rewriters/program/layout.h"

#include "rewriters/analyses/access.h"
#include "rewriters/analyses/prover.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kApart = "no two threads touch one element";

Location whereIs(const Expr &access) { return access->location ? *access->location : Location(); }

/// The least of the values, if the same one is least on every launch that passes the checks.
std::optional<Polynomial> leastOf(const std::vector<Polynomial> &values, const Program &work, const Facts &known) {
  std::vector<Polynomial> bounds;
  for (const Polynomial &value : values) {
    const std::optional<Polynomial> bound = known.lowerBound(value);
    if (!bound || !work.plan.onSample(*bound)) return std::nullopt;
    bounds.push_back(*bound);
  }
  const Polynomial least =
      *std::ranges::min_element(bounds, {}, [&](const Polynomial &bound) { return work.plan.onSample(bound); });
  const auto isNoLess = [&](const Polynomial &bound) { return known.holdsNonNegative(bound - least); };
  return std::ranges::all_of(bounds, isNoLess) ? std::optional(least) : std::nullopt;
}

std::optional<Layout> findLayout(const Program &work, const Nest &nest, const std::vector<Expr> &accesses,
                                 const Facts &known) {
  Layout layout;
  for (const Axis &axis : nest.axes) {
    const auto stride = known.offsetOf(accesses.front()).coefficientOf(ir::ref(axis.index));
    if (!stride || !Facts::isUniform(*stride) || work.plan.onSample(*stride).value_or(0) <= 0) return std::nullopt;
    layout.order.push_back(layout.strides.size());
    layout.strides.push_back(*stride);
  }
  std::ranges::stable_sort(layout.order, {}, [&](size_t axis) { return work.plan.onSample(layout.strides[axis]); });
  std::vector<Polynomial> starts, negatedEnds;
  for (const Expr &access : accesses) {
    starts.push_back(layout.placeOf(access, nest, known));
    negatedEnds.push_back(-starts.back() - sizeOf(access->type));
  }
  const auto start = leastOf(starts, work, known), negatedEnd = leastOf(negatedEnds, work, known);
  if (!start || !negatedEnd) return std::nullopt;
  layout.base = *start;
  layout.span = -*negatedEnd - *start;
  Polynomial reach = layout.span;
  for (const size_t axis : layout.order) {
    if (!known.holdsNonNegative(layout.strides[axis] - reach)) return std::nullopt;
    reach = reach + layout.strides[axis] * (nest.axes[axis].domain.end - nest.axes[axis].domain.begin - 1);
  }
  return layout;
}

/// Splits an offset into indices. A constant is a few rows and columns either way, or channels of a point.
Source decompose(Polynomial offset, const Layout &layout) {
  Source source{std::vector<Polynomial>(layout.strides.size())};
  for (const size_t axis : layout.order | std::views::reverse) {
    const Polynomial &stride = layout.strides[axis];
    Polynomial &index = source.point[axis] = offset.quotient(stride);
    if (const auto step = stride.asConstant()) {
      const double steps = static_cast<double>((offset - index * stride).constantTerm()) / static_cast<double>(*step);
      index = index + static_cast<int64_t>(axis == layout.order.front() ? std::floor(steps) : std::round(steps));
    }
    offset = offset - index * stride;
  }
  source.place = offset;
  return source;
}

class LoadReplacer {
public:
  LoadReplacer(const Var &buffer, const std::function<Expr(const LoadSite &)> &replace)
      : buffer_(buffer), replace_(replace) {}

  void visit(Block &block, const std::vector<Expr> &conditions) const {
    Block result;
    for (Stmt &stmt : block) {
      const auto *loop = stmt.as<While>();
      if (loop && mentions(loop->condition, {buffer_}))
        throw Refusal(concat("a loop's condition reads ", buffer_->name), stmt.location);
      const Expr target = targetOf(stmt);
      for (Expr *slot : expressionsOf(stmt)) *slot = visit(*slot, {nullptr, conditions, {}, &result, *slot == target});
      const auto *branch = stmt.as<If>();
      for (Block *inner : blocksOf(stmt)) {
        std::vector<Expr> inside = conditions;
        if (branch) inside.push_back(inner == &branch->then ? branch->condition : negate(branch->condition));
        visit(*inner, inside);
      }
      result.push_back(std::move(stmt));
    }
    block = std::move(result);
  }

private:
  Expr visit(const Expr &node, LoadSite site) const {
    if (!mentions(node, {buffer_})) return node;
    std::vector<Expr> operands;
    for (const Expr &operand : node->operands) {
      LoadSite inner = site;
      inner.isTarget = false;
      if (isLazy(node) && !operands.empty()) {
        const bool needsTruth = node->op == Op::LogicalAnd || (node->op == Op::Select && operands.size() == 1);
        inner.conditions.push_back(needsTruth ? operands[0] : negate(operands[0]));
        inner.withinStatement.push_back(inner.conditions.back());
      }
      operands.push_back(visit(operand, std::move(inner)));
    }
    site.load = withOperands(node, std::move(operands));
    return node->op == Op::Load && node->variable == buffer_ ? replace_(site) : site.load;
  }

  const Var &buffer_;
  const std::function<Expr(const LoadSite &)> &replace_;
};

} // namespace

Polynomial Layout::placeOf(const Expr &access, const Nest &nest, const Facts &known) const {
  Polynomial place = known.offsetOf(access) - base;
  for (size_t axis = 0; axis < strides.size(); ++axis)
    place = place - strides[axis] * Polynomial::of(nest.axes[axis].index);
  return place;
}

std::optional<Layout> layoutOf(Program &work, const Nest &nest, const Var &buffer) {
  std::vector<Expr> accesses;
  forEachStmt(nest.body, [&](const Stmt &stmt) {
    if (const Expr target = targetOf(stmt); accesses.empty() && target && target->variable == buffer)
      accesses.push_back(target);
  });
  forEachNode(nest.body, [&](const Expr &node) {
    if (node->op == Op::Load && node->variable == buffer) accesses.push_back(node);
  });
  const Facts known = enter(work, nest);
  return known.assuming(work.plan.requiring(known, kApart), [&] { return findLayout(work, nest, accesses, known); });
}

Product productOf(Program &work, const Nest &producer, const Var &buffer) {
  Location where;
  forEachStmt(producer.body, [&](const Stmt &stmt) {
    if (targetOf(stmt) && targetOf(stmt)->variable == buffer) where = stmt.location;
  });
  if (buffersReadIn(producer.body).contains(buffer)) throw Refusal(concat(buffer->name, " is updated in place"), where);
  const std::optional<Layout> layout = layoutOf(work, producer, buffer);
  if (!layout) throw Refusal(concat("it is not known which thread writes each element of ", buffer->name), where);

  Product product{buffer, *layout};
  const Facts known = enter(work, producer);
  const std::function<std::set<int64_t>(const Block &)> alwaysStored = [&](const Block &block) {
    std::set<int64_t> places;
    for (const Stmt &stmt : block) {
      if (const Expr target = targetOf(stmt); target && target->variable == buffer) {
        const auto place = known.assuming(work.plan.requiring(known, kApart),
                                          [&] { return layout->placeOf(target, producer, known).asConstant(); });
        if (!place || *place % sizeOf(target->type) != 0 ||
            (product.type != Type::Void && product.type != target->type))
          throw Refusal(concat("a thread writes ", buffer->name, " in a loop, or in several types"), stmt.location);
        product.type = target->type;
        product.places.insert(*place);
        places.insert(*place);
      }
      std::vector<std::set<int64_t>> arms;
      for (const Block *inner : blocksOf(stmt)) arms.push_back(alwaysStored(*inner));
      if (stmt.as<If>()) std::ranges::set_intersection(arms.at(0), arms.at(1), std::inserter(places, places.end()));
    }
    return places;
  };
  if (const std::set<int64_t> always = alwaysStored(producer.body); always != product.places)
    throw Refusal(concat(buffer->name, " is not written on every path"), where);
  return product;
}

Source sourceOf(Program &work, const Expr &load, const std::vector<Expr> &conditions, const Product &product,
                const Nest &producer, const Facts &known) {
  const facts::Assumer assumer = work.plan.requiring(known, "later launches read only what earlier ones wrote");
  Prover prover{known, assumer};
  const Source source = *known.assuming(assumer, [&] {
    for (const Expr &condition : conditions) prover.learn(condition);
    return std::optional(decompose(known.offsetOf(load) - product.layout.base, product.layout));
  });
  const auto holds = [&](const Polynomial &value) { return prover.holds(value); };
  const int size = sizeOf(product.type);
  bool wasWritten = load->type == product.type && source.place.content() % size == 0;
  if (const auto place = source.place.asConstant())
    wasWritten = wasWritten && product.places.contains(*place);
  else
    wasWritten = wasWritten && *product.places.rbegin() == size * (std::ssize(product.places) - 1) &&
                 holds(source.place) && holds(*product.places.rbegin() - source.place);
  for (size_t axis = 0; axis < source.point.size(); ++axis) {
    const Span &domain = producer.axes[axis].domain;
    wasWritten = wasWritten && holds(source.point[axis] - domain.begin) && holds(domain.end - 1 - source.point[axis]);
  }
  if (!wasWritten)
    throw Refusal(concat("this may read an element of ", product.buffer->name, " that the launch before did not write"),
                  whereIs(load));
  return source;
}

void replaceLoads(Block &body, const Var &buffer, const std::function<Expr(const LoadSite &)> &replace) {
  LoadReplacer(buffer, replace).visit(body, {});
}

} // namespace warpsmith::rewrite

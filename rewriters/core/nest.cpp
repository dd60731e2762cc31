#include "rewriters/core/nest.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

facts::Bounds boundsOf(const Axis &axis) {
  const Span &span = axis.interior;
  facts::Bounds bounds{.lower = {span.begin}, .upper = {span.end - axis.tile}, .range = {0, kLongestAxis}};
  for (const Polynomial &start : span.starts) {
    if (start != span.begin) bounds.lower.push_back(start);
    if (const auto value = start.asConstant()) bounds.range.low = std::max<facts::Wide>(bounds.range.low, *value);
  }
  for (const Polynomial &limit : span.limits) {
    if (limit != span.end) bounds.upper.push_back(limit - axis.tile);
    if (const auto value = limit.asConstant())
      bounds.range.high = std::min<facts::Wide>(bounds.range.high, *value - axis.tile);
  }
  return bounds;
}

} // namespace

Axis Axis::over(const Var &index, const Span &span) {
  return {.index = index, .domain = span, .interior = span, .origin = index};
}

Var Nest::indexAt(Level level) const {
  const auto found = std::ranges::find_if(inner, [&](const auto &entry) { return entry.second.level == level; });
  return found == inner.end() ? nullptr : found->first;
}

bool Nest::isLane(const Var &counter) const {
  return counter && inner.contains(counter) && inner.at(counter).level == Level::Thread;
}

bool Nest::isTiled() const {
  return std::ranges::any_of(axes, [](const Axis &axis) { return axis.tile > 1; });
}

bool Nest::isNarrowed() const {
  return std::ranges::any_of(axes, [](const Axis &axis) {
    return axis.interior.begin != axis.domain.begin || axis.interior.end != axis.domain.end;
  });
}

bool Nest::usesBorder() const {
  const auto hasMargin = [](const Axis &axis) { return axis.marginBefore + axis.marginAfter > 0; };
  return isTiled() || isNarrowed() || std::ranges::any_of(axes, hasMargin);
}

VarMap<facts::Bounds> Nest::bounds() const {
  VarMap<facts::Bounds> all;
  const auto between = [](int low, int high) { return facts::Bounds{{low}, {high}, {low, high}}; };
  for (const Axis &axis : axes) {
    all[axis.origin] = boundsOf(axis);
    if (axis.band) all[axis.band->first] = all[axis.band->last] = boundsOf(Axis::over(axis.index, axis.interior));
    if (!axis.team) continue;
    all[axis.team->origin] = boundsOf(axis);
    all[axis.team->active] = between(1, axis.team->threads);
  }
  // A thread's own are loops in the body, which give their bounds.
  for (const auto &[index, axis] : inner)
    if (axis.level != Level::Thread) all[index] = between(0, axis.extent - 1);
  return all;
}

bool isGlobalAccess(const Expr &node) { return node->op == Op::Load && isGlobal(node->variable); }

bool isSharedAccess(const Expr &node) { return node->op == Op::Load && node->variable->storage == Storage::Shared; }

} // namespace warpsmith::rewrite

#include "rewriters/program/merge.h"

#include "rewriters/passes/nest/promote.h"
#include "rewriters/passes/scalar/simplify.h"
#include "rewriters/program/layout.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr const char *kSameElements = "the launches cover the same elements";
/// Beyond this, most threads of the merged kernel would do only one nest's work.
constexpr double kMostUnequal = 2;

/// The wider of two bounds; `sign` is 1 for ends and -1 for beginnings. The narrower stays, and the others become null.
Polynomial wider(Program &work, const Polynomial *&first, const Polynomial *&second, int sign) {
  const int64_t lead = work.plan.onSample((*first - *second) * sign).value();
  Polynomial bound = lead >= 0 ? *first : *second;
  if (lead == 0)
    requireEqual(work, *first, *second, kSameElements);
  else
    work.plan.requireNonNegative((*first - *second) * (lead > 0 ? sign : -sign), kSameElements);
  if (lead >= 0) first = nullptr;
  if (lead <= 0) second = nullptr;
  return bound;
}

void guard(Block &body, const Expr &condition) {
  if (condition) body = {Stmt{If{condition, std::move(body), {}}}};
}

Location lastAccessOf(const Block &body, const Var &buffer) {
  Location where;
  forEachStmt(body, [&](const Stmt &stmt) {
    if (blocksOf(stmt).empty() && mentionedIn({stmt}).contains(buffer)) where = stmt.location;
  });
  return where;
}

} // namespace

Nest mergeNests(Program &work, Nest first, Nest second) {
  if (second.axes.empty()) throw Refusal("the threads of this kernel cooperate", second.body.front().location);
  const double ratio = pointsOf(work, first) / pointsOf(work, second);
  if (first.axes.size() != second.axes.size() || ratio > kMostUnequal || 1 / ratio > kMostUnequal)
    throw Refusal("the launches cover different shapes");
  Nest merged;
  const Facts known = enter(work, {});
  for (size_t i = 0; i < first.axes.size(); ++i) {
    const Var &index = first.axes[i].index;
    rename(second.body, {{second.axes[i].index, index}});
    const Span &one = first.axes[i].domain, &other = second.axes[i].domain;
    std::array begins{&one.begin, &other.begin}, ends{&one.end, &other.end};
    const Polynomial begin = wider(work, begins[0], begins[1], -1), end = wider(work, ends[0], ends[1], 1);
    merged.axes.push_back(Axis::over(index, {.begin = begin, .end = end, .starts = {begin, 0}, .limits = {end}}));
    guard(first.body, isBetween(index, begins[0], ends[0], known));
    guard(second.body, isBetween(index, begins[1], ends[1], known));
  }
  merged.body = first.body;
  append(merged.body, second.body);

  const VarSet inFirst = mentionedIn(first.body), inSecond = mentionedIn(second.body), all = mentionedIn(merged.body);
  VarSet passed = buffersWrittenIn(merged.body);
  std::erase_if(passed, [&](const Var &buffer) { return !inFirst.contains(buffer) || !inSecond.contains(buffer); });
  for (const Var &buffer : passed)
    if (!layoutOf(work, merged, buffer))
      throw Refusal(concat("other threads of the launch before touch this element of ", buffer->name),
                    lastAccessOf(second.body, buffer));

  enter(work, merged);
  for (const Var &buffer : passed) {
    for (const Var &other : all) work.plan.disjoint.insert(std::minmax(buffer->id, other->id));
    promoteBuffer(work, buffer);
  }
  work.plan.disjoint.clear();
  simplify(work);
  merged.body = work.nest.body;
  return merged;
}

} // namespace warpsmith::rewrite

// How a nest's points share out a buffer, and which point a later load takes its value from.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

/// Each point touches only the `span` bytes at `base` plus its indices times `strides`, and no two points' overlap.
struct Layout {
  Polynomial base, span;
  std::vector<Polynomial> strides;
  /// The axes, from the shortest stride to the longest.
  std::vector<size_t> order;

  /// The distance of an access from the start of its point's bytes.
  Polynomial placeOf(const ir::Expr &access, const Nest &nest, const Facts &known) const;
};

/// For a buffer that the nest writes. It may add checks, even if there is no layout.
std::optional<Layout> layoutOf(Program &work, const Nest &nest, const ir::Var &buffer);

/// A buffer that every point of a nest fills in the same way, whatever the data.
struct Product {
  ir::Var buffer;
  Layout layout;
  ir::Type type = ir::Type::Void;
  /// The places that each point stores to.
  std::set<int64_t> places;
};

/// Throws Refusal if it is not one.
Product productOf(Program &work, const Nest &producer, const ir::Var &buffer);

struct Source {
  /// One for each of the producer's axes.
  std::vector<Polynomial> point;
  Polynomial place;
};

/// Where the value of a load comes from, given the conditions under which it is made. Throws Refusal unless the
/// producer certainly wrote it. `known` is about the consumer.
Source sourceOf(Program &work, const ir::Expr &load, const std::vector<ir::Expr> &conditions, const Product &product,
                const Nest &producer, const Facts &known);

/// Where a load of the buffer stands.
struct LoadSite {
  ir::Expr load;
  /// All that hold when it is made, and those of them that its own statement tests.
  std::vector<ir::Expr> conditions, withinStatement;
  /// The statements of its block that come before it, which may be added to.
  ir::Block *before;
  /// Whether it is the place that its statement writes, which has to stay a place.
  bool isTarget = false;
};

/// Replaces each load of the buffer, in the order of execution. Throws Refusal for one in a loop's condition.
void replaceLoads(ir::Block &body, const ir::Var &buffer, const std::function<ir::Expr(const LoadSite &)> &replace);

} // namespace warpsmith::rewrite

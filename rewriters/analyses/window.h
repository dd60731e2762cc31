// A window: the elements of one buffer that regular accesses reach, as rows and columns around one address.
#pragma once

#include "rewriters/analyses/access.h"
#include <span>

namespace warpsmith::rewrite {

/// A position in a window: the column, in elements, and then a count of each stride.
using Cell = std::vector<int64_t>;

/// How many of each stride, which come shortest first, lead to the nearest place to `distance`. The cell's column is
/// the constant that is left over.
std::optional<Cell> cellAt(Polynomial distance, std::span<const Polynomial> strides);

/// What a thread can hold beside its results.
inline constexpr int64_t kLargestWindowBytes = 640;

class Window {
public:
  /// A window of one access, if its offset moves by whole rows and columns from trip to trip.
  static std::optional<Window> around(const Access &access, size_t number, const Facts &known,
                                      int64_t mostBytes = kLargestWindowBytes);
  /// Adds the access if it lies near enough.
  bool include(const Access &access, size_t number);

  /// Adds it only if it stays between cells that the rows have already, which are safe to read.
  bool includeWithin(const Access &access, size_t number);

  /// The offset of cell 0, in bytes.
  Polynomial anchor;
  /// In bytes, the shortest first.
  std::vector<Polynomial> strides;
  ir::Type type = ir::Type::Void;
  std::set<Cell> cells;

  struct Member {
    size_t number;
    /// Its cell, as polynomials in the loop counters.
    std::vector<Polynomial> cell;
  };
  std::vector<Member> members;

  /// The offset of a cell, in bytes.
  Polynomial offsetOf(const std::vector<Polynomial> &cell) const;

  /// The cell that lies `distance` bytes from cell 0.
  std::optional<Cell> locate(const Polynomial &distance) const;

private:
  int64_t mostBytes_ = 0;
};

} // namespace warpsmith::rewrite

// Finds the element and the member that an access reaches, so that it can be written as the user would write it.
#pragma once

#include "analysis/ir/expr.h"

#include <variant>

namespace warpsmith::rewrite {

struct PlacePath {
  /// Subscripts and the names of members.
  std::vector<std::variant<ir::Expr, std::string>> steps;
  /// What they lead to. It has the size of the access.
  const ir::Shape *leaf = nullptr;
};

/// From the variable's shape. Nothing if the index does not show which part it means.
std::optional<PlacePath> pathOf(const ir::Expr &load);

/// An address as a pointer and a number of elements of `size` bytes from there, which may be null.
struct Indexed {
  ir::Expr base, index;
};

std::optional<Indexed> asIndexed(const ir::Expr &address, int64_t size);

} // namespace warpsmith::rewrite

// The user's own types, as far as generated code needs them to name things as the user does.
#pragma once

#include "analysis/ir/type.h"

#include <memory>
#include <string>
#include <vector>

namespace warpsmith::ir {

/// A scalar, an array or a struct. It has no bearing on what the IR means.
struct Shape {
  struct Member {
    std::string name;
    int64_t offset;
    std::shared_ptr<const Shape> shape;
    bool isPublic;
  };

  /// Valid anywhere after the kernel. It is empty for an array, and for a type that has no such name.
  std::string spelling;
  int64_t size = 0, alignment = 1;
  /// Void for a pointer too.
  Type scalar = Type::Void;
  /// False where C++ tells the type from the IR's spelling of it, as it does long and char.
  bool isExact = true;
  /// Of an array, whose length follows from the sizes.
  std::shared_ptr<const Shape> element;
  /// Several have one offset in a union.
  std::vector<Member> members;
  /// Whether a variable of it can be declared without running any code, and then be set member by member.
  bool isPlain = true;

  /// What a path such as `.centre.x` leads to through public members, or null.
  const Shape *at(std::string_view path) const;
};

/// A struct of the user's that was split into scalars.
struct Whole {
  std::string name;
  std::shared_ptr<const Shape> shape;
};

} // namespace warpsmith::ir

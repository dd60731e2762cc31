// Where a pointer comes from and where it goes, through variables, members of local structs, swaps and helper
// functions. The order of statements plays no part.
#pragma once

#include "analysis/frontend/host/index.h"

namespace warpsmith::frontend::host {

/// A variable, or a member of one at any depth.
struct Cell {
  const VarDecl *variable = nullptr;
  std::vector<const clang::FieldDecl *> members;

  std::string name() const;
  auto operator<=>(const Cell &) const = default;
};

struct Origin {
  enum class Kind : uint8_t { Device, Heap, Vector };

  Kind kind;
  /// The call of cudaMalloc, malloc or calloc, or the new-expression. Null for a vector.
  const Expr *allocation;
  /// What first holds the pointer, or the vector. Its variable may be null for the heap.
  Cell cell;

  bool operator==(const Origin &) const = default;
};

struct Origins {
  std::vector<Origin> known;
  /// Set if it may come from anywhere else, with the cause.
  std::optional<Reason> unknown;

  /// The cudaMalloc that it certainly comes from, or null.
  const Origin *onlyDevice() const {
    return !unknown && known.size() == 1 && known[0].kind == Origin::Kind::Device ? known.data() : nullptr;
  }
};

Origins originsOf(const Index &index, const Expr &pointer);

/// Whether the value holds no pointer but to what cudaMalloc gave.
bool staysOnDevice(const Index &index, const Expr &value);

struct Use {
  enum class Kind : uint8_t {
    /// `user` is a launch, a library's function or a delete-expression.
    Argument,
    /// The host reads or writes through it.
    Element,
    /// It goes where it cannot be followed.
    Escape,
  };

  Kind kind;
  const Stmt *user;
  /// The operand of `user` that holds it.
  const Expr *pointer;
};

/// For an origin on the device or the heap. An argument among `unfollowed` counts as a library's would.
std::vector<Use> usesOf(const Index &index, const Origin &origin, const std::set<const Expr *> &unfollowed = {});

} // namespace warpsmith::frontend::host

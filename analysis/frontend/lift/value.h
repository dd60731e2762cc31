// What C++ objects, pointers and values are while a kernel is being lifted. None of this reaches the IR.
#pragma once

#include "analysis/frontend/lift/offset.h"
#include "analysis/ir/stmt.h"

#include <variant>

namespace clang {
class FieldDecl;
} // namespace clang

namespace clang {
class FunctionDecl;
} // namespace clang

namespace warpsmith::frontend::lift {

struct Object;

/// What an lvalue names or a pointer points to. The null pointer has no object.
struct Place {
  Object *object = nullptr;
  Offset offset;
  /// Set if the pointer may hold null at run time, which `offset` cannot express.
  bool maybeNull = false;
  /// For a bit-field, its first bit from `offset` on, and how many it has.
  int firstBit = 0, bits = 0;
};

/// One scalar or pointer of a value. With neither, it is uninitialised.
struct Leaf {
  ir::Expr scalar;
  std::optional<Place> pointer;
  /// Only as an argument, which can then be called or passed on.
  const clang::FunctionDecl *function = nullptr;
};

/// A value of any type, as its leaves in the order of their declarations. A reference is a pointer.
using Value = std::vector<Leaf>;

inline Value joined(const std::vector<Value> &parts) {
  Value whole;
  for (const Value &part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

/// Names one leaf of a declaration or a temporary, the same in every attempt at a kernel.
using LeafKey = std::pair<const void *, int>;

/// Storage that is addressed in bytes.
struct Memory {
  ir::Var variable;
};

/// A scalar, or the one word of a struct: a Local, or if it is never assigned, any atom.
struct ScalarCell {
  ir::Expr value;
  LeafKey key;
};

/// An array of atoms that is only read, and only at constant indices.
struct Elements {
  std::vector<ir::Expr> values;
  LeafKey key;
};

/// A pointer. If it is ever assigned, `offset` counts `unit`s from the start of the target's object.
struct PointerCell {
  std::optional<Place> target;
  ir::Var offset;
  int64_t unit = 1;
  /// The block that declares it. An assignment there precedes every later use, and so may change the object.
  const ir::Block *home = nullptr;
  LeafKey key;
};

/// A struct, or an array of them, split into an object for each field. Inherited fields are among them.
struct Record {
  std::map<const clang::FieldDecl *, Object *> fields;
  int64_t size = 1;
};

/// The lvalue `condition ? ifTrue : ifFalse`.
struct Choice {
  ir::Expr condition;
  Place ifTrue;
  Place ifFalse;
};

struct Object {
  std::variant<Memory, ScalarCell, Elements, PointerCell, Record, Choice> form;
  /// Whether a pointer to it may be moved. Once a struct is split, what lay beside a field is no longer there.
  bool isArray = false;
  /// The declaration or temporary that it is a part of.
  const void *root = nullptr;

  template <typename T>
  T *as() {
    return std::get_if<T>(&form);
  }
};

} // namespace warpsmith::frontend::lift

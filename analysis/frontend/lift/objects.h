// Creates the kernel's objects, split into scalars, and turns reads and writes of them into IR.
#pragma once

#include "analysis/frontend/lift/types.h"

#include <deque>

namespace warpsmith::frontend::lift {

/// What earlier attempts at a kernel found out. An attempt assumes that nothing else is ever assigned, which lets
/// arguments and pointers be used in place. If that proves false it records it here and is thrown away.
struct Lessons {
  std::set<LeafKey> assigned;
  std::set<LeafKey> nullable;
  /// For pointers that move by less than what they point to.
  std::map<LeafKey, int64_t> units;

  bool operator==(const Lessons &) const = default;
};

enum class Role : uint8_t {
  Named,     ///< A variable of the user's, which is always declared.
  Argument,  ///< Declared unless its value is an atom.
  Temporary, ///< The same, and may be folded into its only use.
  Constant,  ///< Known at compile time; its arrays are Tables.
};

struct Origin {
  /// The declaration or expression that the object stands for.
  const void *node;
  std::string name;
  Role role;
};

class Objects {
public:
  Objects(Emitter &emitter, const Types &types, Lessons &lessons)
      : emitter_(emitter), types_(types), lessons_(lessons) {}

  /// A thread's own object. `initial` may be null.
  Place create(const Origin &origin, clang::QualType type, const Value *initial);
  Place memory(const ir::Var &variable) { return {add({Memory{variable}, true})}; }
  Place either(const ir::Expr &condition, const Place &ifTrue, const Place &ifFalse);

  /// `place`, moved by index * scale bytes.
  Place advance(Place place, const ir::Expr &index, int64_t scale) const;
  /// The field itself, even if it is a reference. `byteOffset` is its distance from `place`.
  Place member(const Place &place, const clang::FieldDecl &field, int64_t byteOffset);
  /// The base or derived part of a struct that lies `byteOffset` further on.
  Place relative(const Place &place, int64_t byteOffset);

  Value read(const Place &place, clang::QualType type);
  void write(const Place &place, clang::QualType type, const Value &value);
  /// The Load that reads a scalar in memory.
  ir::Expr access(const Place &place, ir::Type type) const;

  /// Where a pointer's value points.
  Place target(const Leaf &pointer) const;
  /// A pointer as a U64.
  ir::Expr address(const Place &place) const;
  ir::Expr isNonNull(const Place &place) const;

private:
  /// One part of an object under construction. Inside arrays it has many instances, each with its first leaf.
  struct Part {
    std::string name;
    clang::QualType type;
    std::vector<const Leaf *> initial;
    int64_t instances = 1;
    bool inArray = false;
  };
  using LeafVisitor = std::function<void(const Place &, clang::QualType)>;

  Object *add(Object object) { return &objects_.emplace_back(std::move(object)); }
  Object *build(const Part &part, Role role, LeafKey &key);
  Record buildRecord(const Part &part, Role role, LeafKey &key);
  Object buildArray(const Part &part, Role role, const LeafKey &key);
  ScalarCell buildScalar(const Part &part, Role role, const LeafKey &key);
  PointerCell buildPointer(const Part &part, Role role, const LeafKey &key);
  bool isStableAtom(const ir::Expr &expr) const;

  Object &objectAt(const Place &place) const;
  void forEachLeaf(const Place &place, clang::QualType type, const LeafVisitor &visit);
  ir::Expr readScalar(const Place &place, ir::Type type);
  Leaf readPointer(const Place &place) const;
  void writeScalar(const Place &place, const ir::Expr &value);
  void writePointer(PointerCell &cell, const Place &value);
  PointerCell &pointerAt(const Place &place) const;
  ir::Expr punned(ir::Type type, const ir::Expr &value) const;

  Emitter &emitter_;
  const Types &types_;
  Lessons &lessons_;
  std::deque<Object> objects_;
};

} // namespace warpsmith::frontend::lift

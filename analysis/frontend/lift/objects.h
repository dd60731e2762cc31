// Creates the kernel's objects, split into scalars, and turns reads and writes of them into IR.
#pragma once

#include "analysis/frontend/lift/types.h"

#include "analysis/frontend/lift/lessons.h"
#include <deque>

namespace warpsmith::frontend::lift {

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
  /// The object that it is a member of, if it is made by itself.
  const void *root = nullptr;
};

class Objects {
public:
  Objects(Emitter &emitter, const Types &types, Lessons &lessons)
      : emitter_(emitter), types_(types), lessons_(lessons) {}

  /// A thread's own object. `initial` may be null.
  Place create(const Origin &origin, clang::QualType type, const Value *initial);
  Place memory(const ir::Var &variable, const void *root = nullptr);
  /// Where an address leads.
  Place at(const ir::Expr &address);
  /// The place as one that is known only by its address.
  Place raw(const Place &place) { return at(address(place)); }
  /// The Load that stands for all memory.
  ir::Expr anyMemory() { return access(at(ir::integer(ir::Type::U64, 0)), ir::Type::U8); }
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
  ir::Expr access(const Place &place, ir::Type type);

  /// Where a pointer's value points.
  Place target(const Leaf &pointer) const;
  /// A pointer as a U64.
  ir::Expr address(const Place &place) const;
  ir::Expr isNonNull(const Place &place) const;
  /// The memory that the place lies in, or null.
  static ir::Var variableAt(const Place &place);
  /// The value with addresses for its pointers.
  Value withAddresses(Value value) const;
  bool keepsNullAsAddress() const { return lessons_.testsNull; }

  /// Whether a pointer was read from memory that the host fills.
  bool hasReadPointers = false;

private:
  /// One part of an object under construction. Inside arrays it has many instances, each with its first leaf.
  struct Part {
    std::string name;
    clang::QualType type;
    std::vector<const Leaf *> initial;
    int64_t instances = 1;
    bool inArray = false;
    const void *root = nullptr;
    std::shared_ptr<const ir::Whole> whole;
    std::string path;
  };
  using LeafVisitor = std::function<void(const Place &, clang::QualType)>;

  Object *add(Object object) { return &objects_.emplace_back(std::move(object)); }
  /// Starts again with the object kept as words.
  [[noreturn]] void flatten(const Place &place, const std::string &why) const;
  Place createExposed(const Origin &origin, clang::QualType type, const Value *initial);
  Object *build(const Part &part, Role role, LeafKey &key);
  Record buildRecord(const Part &part, Role role, LeafKey &key);
  Object buildArray(const Part &part, Role role, const LeafKey &key);
  ScalarCell buildScalar(const Part &part, Role role, const LeafKey &key);
  PointerCell buildPointer(const Part &part, Role role, const LeafKey &key);
  bool isStableAtom(const ir::Expr &expr) const;

  Object &objectAt(const Place &place) const;
  /// The two places that one in a Choice may be.
  std::pair<Place, Place> armsOf(const Place &place) const;
  void forEachLeaf(const Place &place, clang::QualType type, const LeafVisitor &visit);
  ir::Expr readScalar(const Place &place, ir::Type type);
  Leaf readPointer(const Place &place);
  void writeScalar(const Place &place, const ir::Expr &value);
  void writePointer(const Place &place, const Place &value);
  void writePointer(PointerCell &cell, Place value);
  void requireNoPadding(const Place &place, clang::QualType type);

  // Accesses that are no whole word of a thread's own object, and those to bit-fields, are in partial_accesses.cpp.
  std::optional<ir::Type> wordAt(const Place &place) const;
  bool isPartial(const Place &place, ir::Type type) const;
  ir::Expr readPartly(const Place &place, ir::Type type);
  void writePartly(const Place &place, const ir::Expr &value);
  Place bitField(Place place, const clang::FieldDecl &field) const;
  bool isVolatile(const Place &place, clang::QualType type) const;
  ir::Expr accessVolatile(const Place &place, ir::Type type, const ir::Expr &stored);
  ir::Expr punned(ir::Type type, const ir::Expr &value) const;

  Emitter &emitter_;
  const Types &types_;
  Lessons &lessons_;
  std::deque<Object> objects_;
  Object *anywhere_ = nullptr;
  /// Where whole structs with padding were read from memory.
  std::vector<ir::Expr> paddedSources_;
};

} // namespace warpsmith::frontend::lift

// C++ types as the lifter sees them: scalars, pointers, and arrays and structs of those.
#pragma once

#include "analysis/frontend/lift/emitter.h"

#include "analysis/frontend/lift/lessons.h"
#include <clang/AST/ASTContext.h>

namespace warpsmith::frontend::lift {

struct Field {
  const clang::FieldDecl *declaration;
  int64_t byteOffset;
  /// Whether code outside the struct can name it.
  bool isPublic;
};

/// Whether it has a destructor, and that does anything.
bool runsCodeAtItsEnd(clang::QualType type);

/// A pointer's type is U64.
struct Slot {
  int64_t offset;
  ir::Type type;
  bool isPointer = false;
};

/// Each function declines the kernel if it meets a type that is not modelled.
class Types {
public:
  Types(clang::ASTContext &context, const Emitter &emitter, const Lessons &lessons)
      : context_(context), emitter_(emitter), opensGroups_(lessons.opensGroups) {}

  clang::SourceLocation kernelLocation;

  static bool isPointer(clang::QualType type) {
    return type->isPointerType() || type->isReferenceType() || type->isNullPtrType();
  }
  /// cooperative_groups::thread_block, whose methods are static, is lifted without its fields until one is used.
  bool isClosedGroup(clang::QualType type) const;
  /// Whether a struct's members share bytes or lanes, as in a union, a struct of bit-fields or a `__half2`.
  bool isPacked(clang::QualType type) const;
  /// The words that hold an object of any type: one scalar, or an array of them.
  clang::QualType wordsOf(clang::QualType type) const;
  /// What an object is split by: the words of a packed struct, and otherwise its own type.
  clang::QualType stored(clang::QualType type) const { return isPacked(type) ? wordsOf(type) : type; }
  /// In a union of one scalar type, all members stand for the first.
  static const clang::FieldDecl &representative(const clang::FieldDecl &field);
  static std::optional<ir::Type> asNarrowFloat(clang::QualType type);
  std::optional<ir::Type> asScalar(clang::QualType type) const;
  ir::Type scalar(clang::QualType type) const;
  const clang::ConstantArrayType *asArray(clang::QualType type) const { return context_.getAsConstantArrayType(type); }

  /// 1 for an incomplete type, as arithmetic on `void *` has it.
  int64_t sizeOf(clang::QualType type) const;
  /// A struct's fields, the inherited ones first.
  std::vector<Field> fieldsOf(clang::QualType type) const;
  int64_t offsetOf(const clang::FieldDecl &field) const;
  int64_t offsetOfBase(const clang::CXXRecordDecl &derived, const clang::CXXRecordDecl &base) const;

  const clang::ASTContext &context() const { return context_; }
  int64_t countLeaves(clang::QualType type) const;
  /// Where each leaf lies.
  std::vector<Slot> slotsOf(clang::QualType type) const;
  bool hasPadding(clang::QualType type) const { return bytesInLeaves(type) != sizeOf(type); }
  /// The type that all the leaves have, or else U8. This alone accepts any type.
  ir::Type elementOf(clang::QualType type) const { return sharedLeafType(type).value_or(ir::Type::U8); }

  Value zero(clang::QualType type) const;
  Value uninitialized(clang::QualType type) const;
  Value fromConstant(const clang::APValue &value, clang::QualType type) const;
  /// The bytes of `value`, whose leaves are scalars in the slots `from`, as a value of another type. Leaves that it
  /// gives no byte of are left unset.
  Value repacked(const Value &value, const std::vector<Slot> &from, clang::QualType type) const;
  /// Declines values with too many leaves to handle one by one.
  void requireSmall(clang::QualType type) const;

private:
  int64_t bytesInLeaves(clang::QualType type) const;
  std::optional<ir::Type> sharedLeafType(clang::QualType type) const;
  Value packedConstant(const clang::APValue &value, clang::QualType type) const;
  void appendConstant(const clang::APValue &value, clang::QualType type, Value &leaves) const;
  [[noreturn]] void declineType(clang::QualType type) const;

  clang::ASTContext &context_;
  const Emitter &emitter_;
  bool opensGroups_;
};

} // namespace warpsmith::frontend::lift

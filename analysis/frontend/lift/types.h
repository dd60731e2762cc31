// C++ types as the lifter sees them: scalars, pointers, and arrays and structs of those.
#pragma once

#include "analysis/frontend/lift/emitter.h"

#include <clang/AST/ASTContext.h>

namespace warpsmith::frontend::lift {

struct Field {
  const clang::FieldDecl *declaration;
  int64_t byteOffset;
  /// Whether code outside the struct can name it.
  bool isPublic;
};

/// Each function declines the kernel if it meets a type that is not modelled.
class Types {
public:
  Types(clang::ASTContext &context, const Emitter &emitter) : context_(context), emitter_(emitter) {}

  static bool isPointer(clang::QualType type) {
    return type->isPointerType() || type->isReferenceType() || type->isNullPtrType();
  }
  /// cooperative_groups::thread_block, whose methods are static. It is lifted as a struct without fields.
  static bool isThreadBlock(clang::QualType type);
  std::optional<ir::Type> asScalar(clang::QualType type) const;
  ir::Type scalar(clang::QualType type) const;
  const clang::ConstantArrayType *asArray(clang::QualType type) const { return context_.getAsConstantArrayType(type); }

  /// 1 for an incomplete type, as arithmetic on `void *` has it.
  int64_t sizeOf(clang::QualType type) const;
  /// A struct's fields, the inherited ones first.
  std::vector<Field> fieldsOf(clang::QualType type) const;
  int64_t offsetOf(const clang::FieldDecl &field) const;
  int64_t offsetOfBase(const clang::CXXRecordDecl &derived, const clang::CXXRecordDecl &base) const;

  int64_t countLeaves(clang::QualType type) const;
  bool hasPadding(clang::QualType type) const { return bytesInLeaves(type) != sizeOf(type); }
  /// The type that all the leaves have, or else U8. This alone accepts any type.
  ir::Type elementOf(clang::QualType type) const { return sharedLeafType(type).value_or(ir::Type::U8); }

  Value zero(clang::QualType type) const;
  Value uninitialized(clang::QualType type) const;
  Value fromConstant(const clang::APValue &value, clang::QualType type) const;
  /// Declines values with too many leaves to handle one by one.
  void requireSmall(clang::QualType type) const;

private:
  int64_t bytesInLeaves(clang::QualType type) const;
  std::optional<ir::Type> sharedLeafType(clang::QualType type) const;
  void appendConstant(const clang::APValue &value, clang::QualType type, Value &leaves) const;
  [[noreturn]] void declineType(clang::QualType type) const;

  clang::ASTContext &context_;
  const Emitter &emitter_;
};

} // namespace warpsmith::frontend::lift

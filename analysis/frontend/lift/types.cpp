#include "analysis/frontend/lift/types.h"

#include "support/text.h"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>

namespace warpsmith::frontend::lift {

using clang::QualType;

namespace {

constexpr int64_t kMostLeaves = 65536;

} // namespace

void Types::declineType(QualType type) const {
  emitter_.decline(concat("uses the type `", type.getAsString(context_.getPrintingPolicy()), "`"));
}

bool Types::isThreadBlock(QualType type) {
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return record && record->getName() == "thread_block" &&
         record->getQualifiedNameAsString().starts_with("cooperative_groups::");
}

std::optional<ir::Type> Types::asScalar(QualType type) const {
  if (type->isBooleanType()) return ir::Type::Bool;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Float)) return ir::Type::F32;
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return ir::Type::F64;
  if (!type->isIntegralOrEnumerationType() || type->isBitIntType() || sizeOf(type) > 8) return std::nullopt;
  return ir::integerType(static_cast<int>(sizeOf(type)), type->isSignedIntegerOrEnumerationType());
}

ir::Type Types::scalar(QualType type) const {
  const std::optional<ir::Type> known = asScalar(type);
  if (!known) declineType(type);
  return *known;
}

int64_t Types::sizeOf(QualType type) const {
  if (type->isReferenceType()) return 8;
  if (type->isIncompleteType() || type->isFunctionType()) return 1;
  if (!type->isConstantSizeType()) declineType(type);
  return context_.getTypeSizeInChars(type).getQuantity();
}

int64_t Types::offsetOf(const clang::FieldDecl &field) const {
  if (field.isBitField()) emitter_.decline("uses a bit-field");
  if (field.getParent()->isUnion()) emitter_.decline("uses a union");
  if (field.getParent()->hasAttr<clang::PackedAttr>() || field.hasAttr<clang::PackedAttr>() ||
      field.getParent()->hasAttr<clang::MaxFieldAlignmentAttr>()) {
    // A Load must be aligned to its size.
    if (context_.getTypeAlignInChars(field.getType()).getQuantity() > 1) emitter_.decline("uses a packed struct");
  }
  return static_cast<int64_t>(context_.getFieldOffset(&field) / 8);
}

int64_t Types::offsetOfBase(const clang::CXXRecordDecl &derived, const clang::CXXRecordDecl &base) const {
  if (derived.isDynamicClass()) emitter_.decline("uses a class with virtual functions or bases");
  return context_.getASTRecordLayout(&derived).getBaseClassOffset(&base).getQuantity();
}

std::vector<Field> Types::fieldsOf(QualType type) const {
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition()) declineType(type);
  if (isThreadBlock(type)) return {};
  record = record->getDefinition();
  if (record->isDynamicClass()) emitter_.decline("uses a class with virtual functions or bases");
  std::vector<Field> fields;
  for (const clang::CXXBaseSpecifier &base : record->bases()) {
    const int64_t start = offsetOfBase(*record, *base.getType()->getAsCXXRecordDecl());
    for (const Field &field : fieldsOf(base.getType())) {
      // A field of the same name in the derived struct hides this one.
      const bool visible =
          base.getAccessSpecifier() == clang::AS_public && record->lookup(field.declaration->getDeclName()).empty();
      fields.push_back({field.declaration, start + field.byteOffset, field.isPublic && visible});
    }
  }
  for (const clang::FieldDecl *field : record->fields())
    fields.push_back({field, offsetOf(*field), field->getAccess() == clang::AS_public && field->getIdentifier()});
  return fields;
}

int64_t Types::countLeaves(QualType type) const {
  if (const auto *array = asArray(type)) return array->getSExtSize() * countLeaves(array->getElementType());
  if (!type->isRecordType()) return 1;
  int64_t count = 0;
  for (const Field &field : fieldsOf(type)) count += countLeaves(field.declaration->getType());
  return count;
}

int64_t Types::bytesInLeaves(QualType type) const {
  if (const auto *array = asArray(type)) return array->getSExtSize() * bytesInLeaves(array->getElementType());
  if (!type->isRecordType()) return sizeOf(type);
  int64_t bytes = 0;
  for (const Field &field : fieldsOf(type)) bytes += bytesInLeaves(field.declaration->getType());
  return bytes;
}

std::optional<ir::Type> Types::sharedLeafType(QualType type) const {
  type = context_.getBaseElementType(type);
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record) return asScalar(type);
  if (!record->hasDefinition()) return std::nullopt;
  std::set<std::optional<ir::Type>> found;
  for (const clang::CXXBaseSpecifier &base : record->bases()) found.insert(sharedLeafType(base.getType()));
  for (const clang::FieldDecl *field : record->getDefinition()->fields())
    found.insert(sharedLeafType(field->getType()));
  return found.size() == 1 ? *found.begin() : std::nullopt;
}

void Types::requireSmall(QualType type) const {
  if (countLeaves(type) > kMostLeaves) emitter_.decline("initialises or copies a very large array");
}

Value Types::zero(QualType type) const {
  requireSmall(type);
  if (isPointer(type)) return {{.pointer = Place{}}};
  Value leaves;
  if (const auto *array = asArray(type)) {
    const Value element = zero(array->getElementType());
    for (int64_t i = 0; i < array->getSExtSize(); ++i) leaves.insert(leaves.end(), element.begin(), element.end());
  } else if (type->isRecordType()) {
    for (const Field &field : fieldsOf(type)) llvm::append_range(leaves, zero(field.declaration->getType()));
  } else {
    leaves.push_back({ir::constant({.type = scalar(type)})});
  }
  return leaves;
}

Value Types::uninitialized(QualType type) const {
  requireSmall(type);
  return Value(countLeaves(type));
}

Value Types::fromConstant(const clang::APValue &value, QualType type) const {
  requireSmall(type);
  Value leaves;
  appendConstant(value, type, leaves);
  return leaves;
}

void Types::appendConstant(const clang::APValue &value, QualType type, Value &leaves) const {
  if (value.isInt()) {
    const ir::Type integer = scalar(type);
    leaves.push_back({ir::integer(integer, static_cast<int64_t>(value.getInt().extOrTrunc(64).getZExtValue()))});
  } else if (value.isFloat()) {
    const ir::Type real = scalar(type);
    const uint64_t bits = value.getFloat().bitcastToAPInt().getZExtValue();
    leaves.push_back({ir::constant(ir::Scalar::ofBytes(real, &bits))});
  } else if (value.isArray()) {
    for (unsigned i = 0; i < value.getArraySize(); ++i)
      appendConstant(i < value.getArrayInitializedElts() ? value.getArrayInitializedElt(i) : value.getArrayFiller(),
                     asArray(type)->getElementType(), leaves);
  } else if (value.isStruct()) {
    const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
    unsigned index = 0;
    for (const clang::CXXBaseSpecifier &base : record->bases())
      appendConstant(value.getStructBase(index++), base.getType(), leaves);
    for (const clang::FieldDecl *field : record->fields())
      appendConstant(value.getStructField(field->getFieldIndex()), field->getType(), leaves);
  } else if (value.isLValue() && value.isNullPointer()) {
    leaves.push_back({.pointer = Place{}});
  } else {
    emitter_.decline("uses a constant that is not made of numbers");
  }
}

} // namespace warpsmith::frontend::lift

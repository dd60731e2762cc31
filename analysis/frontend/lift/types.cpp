#include "analysis/frontend/lift/types.h"

#include "support/text.h"

#include "analysis/frontend/lift/bits.h"
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>
#include <numeric>

namespace warpsmith::frontend::lift {

using clang::QualType;

namespace {

constexpr int64_t kMostLeaves = 65536;

bool isUnionOfOneType(const clang::RecordDecl &record) {
  return record.isUnion() && llvm::all_of(record.fields(), [&](const clang::FieldDecl *field) {
           return field->getType()->isArithmeticType() && !field->isBitField() &&
                  clang::ASTContext::hasSameType(field->getType(), record.field_begin()->getType());
         });
}

} // namespace

bool runsCodeAtItsEnd(QualType type) {
  if (!type.isDestructedType()) return false;
  const clang::CXXRecordDecl *record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  const clang::CXXDestructorDecl *destructor = record ? record->getDestructor() : nullptr;
  if (!destructor || (!destructor->isDefaulted() && !destructor->hasTrivialBody())) return true;
  return llvm::any_of(record->fields(),
                      [](const clang::FieldDecl *field) { return runsCodeAtItsEnd(field->getType()); }) ||
         llvm::any_of(record->bases(),
                      [](const clang::CXXBaseSpecifier &base) { return runsCodeAtItsEnd(base.getType()); });
}

void Types::declineType(QualType type) const {
  emitter_.decline(concat("uses the type `", type.getAsString(context_.getPrintingPolicy()), "`"));
}

bool Types::isClosedGroup(QualType type) const {
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  return !opensGroups_ && record && record->getName() == "thread_block" &&
         record->getQualifiedNameAsString().starts_with("cooperative_groups::");
}

std::optional<ir::Type> Types::asNarrowFloat(QualType type) {
  const clang::RecordDecl *record = type->getAsRecordDecl();
  return record && record->getIdentifier() ? ir::narrowFloatSpelled(record->getName()) : std::nullopt;
}

const clang::FieldDecl &Types::representative(const clang::FieldDecl &field) {
  return isUnionOfOneType(*field.getParent()) ? **field.getParent()->field_begin() : field;
}

bool Types::isPacked(QualType type) const {
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (!record || !record->hasDefinition() || isClosedGroup(type)) return false;
  record = record->getDefinition();
  if (const std::optional<ir::Type> narrow = asNarrowFloat(type)) return ir::traitsOf(*narrow).lanes > 1;
  return (record->isUnion() && !record->field_empty() && !isUnionOfOneType(*record)) ||
         llvm::any_of(record->fields(), [](const clang::FieldDecl *field) { return field->isBitField(); }) ||
         llvm::any_of(record->bases(), [&](const clang::CXXBaseSpecifier &base) { return isPacked(base.getType()); });
}

QualType Types::wordsOf(QualType type) const {
  const int64_t size = sizeOf(type), alignment = context_.getTypeAlignInChars(type).getQuantity();
  const int64_t widest = size == 8 && alignment == 8 ? 8 : std::gcd<int64_t>(std::min<int64_t>(alignment, 4), size);
  const std::optional<ir::Type> shared = sharedLeafType(type);
  const bool keepsType = shared && *shared != ir::Type::Bool && ir::sizeOf(*shared) >= std::min<int64_t>(widest, 4);
  const ir::Type word = keepsType ? *shared : ir::integerType(static_cast<int>(widest), false);
  const QualType scalar = word == ir::Type::F32 ? QualType(context_.FloatTy)
                          : word == ir::Type::F64
                              ? QualType(context_.DoubleTy)
                              : context_.getIntTypeForBitwidth(8 * ir::sizeOf(word), ir::isSigned(word));
  if (size == ir::sizeOf(word)) return scalar;
  return context_.getConstantArrayType(scalar, llvm::APInt(64, size / ir::sizeOf(word)), nullptr,
                                       clang::ArraySizeModifier::Normal, 0);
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
  if (isClosedGroup(type)) return {};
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
    if (field == &representative(*field))
      fields.push_back({field, offsetOf(*field), field->getAccess() == clang::AS_public && field->getIdentifier()});
  return fields;
}

int64_t Types::countLeaves(QualType type) const {
  type = stored(type);
  if (const auto *array = asArray(type)) return array->getSExtSize() * countLeaves(array->getElementType());
  if (!type->isRecordType()) return 1;
  int64_t count = 0;
  for (const Field &field : fieldsOf(type)) count += countLeaves(field.declaration->getType());
  return count;
}

std::vector<Slot> Types::slotsOf(QualType type) const {
  type = stored(type);
  requireSmall(type);
  std::vector<Slot> slots;
  const auto add = [&](const std::vector<Slot> &inner, int64_t start) {
    for (const Slot &slot : inner) slots.push_back({start + slot.offset, slot.type, slot.isPointer});
  };
  if (const auto *array = asArray(type)) {
    const std::vector<Slot> element = slotsOf(array->getElementType());
    for (int64_t i = 0; i < array->getSExtSize(); ++i) add(element, i * sizeOf(array->getElementType()));
  } else if (type->isRecordType()) {
    for (const Field &field : fieldsOf(type)) add(slotsOf(field.declaration->getType()), field.byteOffset);
  } else {
    slots.push_back({0, isPointer(type) ? ir::Type::U64 : scalar(type), isPointer(type)});
  }
  return slots;
}

Value Types::repacked(const Value &value, const std::vector<Slot> &from, QualType type) const {
  Value result;
  for (const Slot &slot : slotsOf(type)) {
    std::vector<Piece> pieces;
    const auto endsBefore = [&](const Slot &source) { return source.offset + ir::sizeOf(source.type) <= slot.offset; };
    for (size_t i = std::ranges::partition_point(from, endsBefore) - from.begin();
         i < from.size() && from[i].offset < slot.offset + ir::sizeOf(slot.type); ++i)
      if (value.at(i).scalar) pieces.push_back({value[i].scalar, from[i].offset - slot.offset});
    result.push_back({assemble(slot.type, pieces)});
  }
  return result;
}

int64_t Types::bytesInLeaves(QualType type) const {
  type = stored(type);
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
    found.insert(field->isBitField() ? std::nullopt : sharedLeafType(field->getType()));
  return found.size() == 1 ? *found.begin() : std::nullopt;
}

void Types::requireSmall(QualType type) const {
  if (countLeaves(type) > kMostLeaves) emitter_.decline("initialises or copies a very large array");
}

Value Types::zero(QualType type) const {
  type = stored(type);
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

Value Types::packedConstant(const clang::APValue &value, QualType type) const {
  std::vector<uint8_t> bytes(sizeOf(type));
  const auto put = [&](uint64_t bit, uint64_t count, int64_t bits) {
    for (uint64_t i = 0; i < count; ++i) bytes.at((bit + i) / 8) |= (bits >> i & 1) << (bit + i) % 8;
  };
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (record->getNumBases() > 0) declineType(type);
  for (const clang::FieldDecl *field : record->fields()) {
    if (field->isUnnamedBitField() || (value.isUnion() && field != value.getUnionField())) continue;
    const Value leaves = fromConstant(
        value.isUnion() ? value.getUnionValue() : value.getStructField(field->getFieldIndex()), field->getType());
    for (size_t i = 0; const Slot &slot : slotsOf(field->getType()))
      if (const ir::Expr &leaf = leaves[i++].scalar)
        put(context_.getFieldOffset(field) + 8 * slot.offset,
            field->isBitField() ? field->getBitWidthValue() : 8 * ir::sizeOf(slot.type), leaf->value.bits);
  }
  Value words;
  for (const Slot &slot : slotsOf(type))
    words.push_back({ir::constant(ir::Scalar::ofBytes(slot.type, &bytes[slot.offset]))});
  return words;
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
  } else if (value.isUnion() || (value.isStruct() && isPacked(type))) {
    llvm::append_range(leaves, packedConstant(value, type));
  } else if (value.isStruct()) {
    const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
    unsigned index = 0;
    for (const clang::CXXBaseSpecifier &base : record->bases())
      appendConstant(value.getStructBase(index++), base.getType(), leaves);
    for (const clang::FieldDecl *field : record->fields())
      appendConstant(value.getStructField(field->getFieldIndex()), field->getType(), leaves);
  } else if (value.isIndeterminate() || value.isAbsent()) {
    llvm::append_range(leaves, zero(type));
  } else if (value.isLValue() && value.isNullPointer()) {
    leaves.push_back({.pointer = Place{}});
  } else {
    emitter_.decline("uses a constant that is not made of numbers");
  }
}

} // namespace warpsmith::frontend::lift

#include "analysis/frontend/lift/shapes.h"

#include "analysis/frontend/access.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/QualTypeNames.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend::lift {
namespace {

bool isInReach(const clang::TagDecl &tag) {
  const auto *parent = llvm::dyn_cast<clang::TagDecl>(tag.getDeclContext());
  // A function or a variable may have the same name.
  const auto hides = [](const clang::NamedDecl *other) { return llvm::isa<clang::ValueDecl>(other); };
  return !tag.getParentFunctionOrMethod() && tag.hasNameForLinkage() && isPublicInItsScope(tag) &&
         (!parent || isInReach(*parent)) &&
         llvm::none_of(tag.getDeclContext()->getRedeclContext()->lookup(tag.getDeclName()), hides);
}

bool isKnownAt(clang::QualType type, clang::SourceLocation place, const clang::SourceManager &sources) {
  const clang::TagDecl *tag = type->getPointeeOrArrayElementType()->getAsTagDecl();
  if (!tag) return true;
  const auto *instance = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(tag);
  const auto isKnown = [&](const clang::TemplateArgument &argument) {
    return argument.getKind() == clang::TemplateArgument::Type
               ? isKnownAt(argument.getAsType(), place, sources)
               : argument.getKind() == clang::TemplateArgument::Integral;
  };
  return isInReach(*tag) && sources.isBeforeInTranslationUnit(tag->getEndLoc(), place) &&
         (!instance || llvm::all_of(instance->getTemplateArgs().asArray(), isKnown));
}

bool addMembers(ir::Shape &shape, const clang::CXXRecordDecl &record, const clang::ASTContext &context,
                const Types &types) {
  const auto add = [&](const std::string &name, int64_t offset, clang::QualType type, bool isPublic) {
    const auto inner = shapeOf(type, context, types);
    if (!inner) return false;
    shape.isPlain &= inner->isPlain && !type.isConstQualified() && !type->isReferenceType();
    if (!name.empty()) shape.members.push_back({name, offset, inner, isPublic});
    for (const ir::Shape::Member &member : name.empty() ? inner->members : std::vector<ir::Shape::Member>()) {
      const bool isHidden =
          llvm::any_of(record.fields(), [&](const clang::FieldDecl *own) { return own->getName() == member.name; });
      shape.members.push_back(
          {member.name, offset + member.offset, member.shape, isPublic && member.isPublic && !isHidden});
    }
    return true;
  };
  for (const clang::CXXBaseSpecifier &base : record.bases())
    if (!add("", types.offsetOfBase(record, *base.getType()->getAsCXXRecordDecl()), base.getType(),
             base.getAccessSpecifier() == clang::AS_public && record.getNumBases() == 1))
      return false;
  return llvm::all_of(record.fields(), [&](const clang::FieldDecl *field) {
    return field->isBitField() ||
           add(field->getNameAsString(), static_cast<int64_t>(context.getFieldOffset(field) / 8), field->getType(),
               field->getAccess() == clang::AS_public && !field->getType().isVolatileQualified());
  });
}

} // namespace

std::string spellingOf(clang::QualType type, const clang::ASTContext &context) {
  type = type.getCanonicalType().getUnqualifiedType();
  const clang::TagDecl *tag = type->getPointeeOrArrayElementType()->getAsTagDecl();
  if (tag && !isInReach(*tag)) return "";
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.SuppressTagKeyword = true;
  const bool isQualified = tag && !tag->getDeclContext()->getRedeclContext()->isTranslationUnit();
  std::string text = clang::TypeName::getFullyQualifiedName(type, context, policy, isQualified);
  // Arguments of templates may be lambdas or types without names.
  return text.find('(') == std::string::npos ? text : "";
}

std::shared_ptr<const ir::Shape> shapeOf(clang::QualType type, const clang::ASTContext &context, const Types &types) {
  if (type->isIncompleteType() || type->isFunctionType() || !type->isConstantSizeType()) return nullptr;
  ir::Shape shape{.size = types.sizeOf(type), .alignment = context.getTypeAlignInChars(type).getQuantity()};
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (const auto *array = types.asArray(type)) {
    shape.element = shapeOf(array->getElementType(), context, types);
    if (!shape.element || shape.size == 0) return nullptr;
    shape.isPlain = shape.element->isPlain;
  } else if (const std::optional<ir::Type> scalar = record ? Types::asNarrowFloat(type) : types.asScalar(type)) {
    shape.spelling = ir::spelling(*scalar);
    const std::string own = spellingOf(type, context);
    shape.isExact = own == shape.spelling || own == "unsigned int";
    // An enumeration takes no number without a cast.
    shape.scalar = type->isEnumeralType() ? ir::Type::Void : *scalar;
  } else if (record) {
    record = record->getDefinition();
    if (record->isDynamicClass() || record->isInvalidDecl() || !addMembers(shape, *record, context, types))
      return nullptr;
    shape.spelling = spellingOf(type, context);
    shape.isPlain &= record->hasTrivialDefaultConstructor() && record->hasTrivialDestructor() && !record->isUnion() &&
                     (record->isAggregate() || llvm::all_of(record->ctors(), [](const auto *one) {
                        return one->getAccess() == clang::AS_public && !one->isDeleted();
                      }));
  } else {
    shape.spelling = "void *";
  }
  return std::make_shared<const ir::Shape>(std::move(shape));
}

std::shared_ptr<const ir::Shape> localShapeOf(clang::QualType type, const Types &types) {
  auto shape = shapeOf(type, types.context(), types);
  if (!shape || isKnownAt(type, types.kernelLocation, types.context().getSourceManager())) return shape;
  if (shape->element) return nullptr;
  ir::Shape unnamed = *shape;
  unnamed.spelling.clear();
  return std::make_shared<const ir::Shape>(std::move(unnamed));
}

} // namespace warpsmith::frontend::lift

#include "analysis/frontend/state_declaration.h"

#include "analysis/frontend/access.h"
#include "support/text.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/QualTypeNames.h>
#include <iomanip>

namespace warpsmith::frontend {
namespace {

using llvm::dyn_cast;
using Text = std::optional<std::string>;

bool isInReach(const clang::Decl &declaration) {
  const auto *parent = dyn_cast<clang::TagDecl>(declaration.getDeclContext());
  return !declaration.getParentFunctionOrMethod() && !declaration.isTemplated() && isPublicInItsScope(declaration) &&
         (!parent || isInReach(*parent));
}

clang::PrintingPolicy policyFor(const clang::ASTContext &context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  return policy;
}

Text spell(clang::QualType type, const clang::ASTContext &context) {
  type = type.getCanonicalType();
  const clang::TagDecl *tag = type->getPointeeOrArrayElementType()->getAsTagDecl();
  if (type->isDependentType() || (tag && (!isInReach(*tag) || !tag->hasNameForLinkage()))) return std::nullopt;
  std::string text = clang::TypeName::getFullyQualifiedName(type, context, policyFor(context), true);
  // Arguments of templates may be lambdas or types without names.
  for (const char *mark : {"(lambda", "(unnamed", "(anonymous"})
    if (text.find(mark) != std::string::npos) return std::nullopt;
  // A function or a variable may hide the name of a struct.
  return tag && tag->getIdentifier() && type->getAsTagDecl() && !type.hasQualifiers()
             ? concat(tag->getKindName().str(), " ", text)
             : text;
}

Text nameOf(const clang::NamedDecl &declaration) {
  if (!isInReach(declaration) || !declaration.getIdentifier() ||
      llvm::isa<clang::VarTemplateSpecializationDecl, clang::TemplateDecl>(declaration))
    return std::nullopt;
  const clang::ASTContext &context = declaration.getASTContext();
  const clang::DeclContext *scope = declaration.getDeclContext()->getRedeclContext();
  if (const auto *parent = dyn_cast<clang::TagDecl>(scope)) {
    const Text type = spell(context.getCanonicalTagType(parent), context);
    return type ? Text(concat(type->substr(type->find("::") == std::string::npos ? 0 : type->find("::")),
                              "::", declaration.getName().str()))
                : std::nullopt;
  }
  std::string name = "::" + declaration.getName().str();
  for (; scope; scope = scope->getParent())
    if (const auto *space = dyn_cast<clang::NamespaceDecl>(scope); space && !space->isAnonymousNamespace())
      name.insert(0, "::" + space->getName().str());
  return name;
}

bool stateType(const std::string &written, clang::QualType type, const clang::ASTContext &context, Premises &premises) {
  const Text meant = spell(type, context);
  if (meant) premises.types[written] = *meant;
  return meant.has_value();
}

bool stateLayout(const clang::RecordDecl &record, Premises &premises) {
  const clang::ASTContext &context = record.getASTContext();
  const clang::QualType type = context.getCanonicalTagType(&record);
  const Text name = spell(type, context);
  const auto *derived = dyn_cast<clang::CXXRecordDecl>(&record);
  const auto isPlain = [](const clang::FieldDecl *field) {
    return isInReach(*field) && field->getIdentifier() && !field->isBitField() && !field->hasInClassInitializer();
  };
  if (!name || !derived || !derived->isStandardLayout() || derived->getNumBases() > 0 ||
      !llvm::all_of(record.fields(), isPlain))
    return false;
  std::string layout = concat("sizeof(", *name, ") == ", context.getTypeSizeInChars(type).getQuantity(), " && alignof(",
                              *name, ") == ", context.getTypeAlignInChars(type).getQuantity());
  bool isComplete = true;
  for (const clang::FieldDecl *field : record.fields()) {
    layout += concat(" && __builtin_offsetof(", *name, ", ", field->getName().str(),
                     ") == ", context.getFieldOffset(field) / 8);
    isComplete &= stateType(concat("decltype(", nameOf(*field).value_or(""), ")"), field->getType(), context, premises);
  }
  premises.constants[layout] = *name;
  return isComplete;
}

std::string integerText(const llvm::APSInt &value) {
  const std::optional<int64_t> small = value.tryExtValue();
  return small && *small != INT64_MIN ? concat(*small)
                                      : concat("(long long)", value.extOrTrunc(64).getZExtValue(), "ull");
}

} // namespace

bool stateValue(const clang::NamedDecl &declaration, Premises &premises) {
  const Text name = nameOf(declaration);
  if (!name) return false;
  const auto stateInteger = [&](const llvm::APSInt &value) {
    premises.constants[concat("(long long)", *name, " == ", integerText(value))] = *name;
    return true;
  };
  if (const auto *enumerator = dyn_cast<clang::EnumConstantDecl>(&declaration))
    return stateInteger(enumerator->getInitVal());
  const auto *variable = dyn_cast<clang::VarDecl>(&declaration);
  const clang::VarDecl *initialized = variable ? variable->getInitializingDeclaration() : nullptr;
  if (!initialized || !initialized->hasInit() || !variable->getType().isConstQualified() ||
      initialized->getInit()->isValueDependent())
    return false;
  // The host may not read the device's memory. Clang puts every constant there, but without being told to.
  const auto isWritten = [](const clang::Attr *attribute) { return attribute && !attribute->isImplicit(); };
  if (isWritten(variable->getAttr<clang::CUDADeviceAttr>()) || isWritten(variable->getAttr<clang::CUDAConstantAttr>()))
    return false;
  const clang::APValue *value = initialized->evaluateValue();
  if (value && value->isInt()) return stateInteger(value->getInt());
  if (!value || !value->isFloat() || !value->getFloat().isFinite() ||
      &value->getFloat().getSemantics() == &llvm::APFloat::x87DoubleExtended())
    return false;
  const std::string equality =
      concat("(double)", *name, " == ", std::setprecision(17), value->getFloat().convertToDouble());
  if (variable->isConstexpr())
    premises.constants[equality] = *name;
  else
    premises.values.insert(equality);
  return true;
}

bool stateDeclaration(const clang::NamedDecl &declaration, Premises &premises) {
  const clang::ASTContext &context = declaration.getASTContext();
  if (const auto *record = dyn_cast<clang::RecordDecl>(&declaration)) return stateLayout(*record, premises);
  if (const auto *choices = dyn_cast<clang::EnumDecl>(&declaration)) {
    const clang::QualType type = context.getCanonicalTagType(choices);
    if (const Text name = spell(type, context))
      premises.constants[concat("sizeof(", *name, ") == ", context.getTypeSizeInChars(type).getQuantity())] = *name;
    return true;
  }
  if (llvm::isa<clang::EnumConstantDecl>(declaration)) return stateValue(declaration, premises);
  const Text name = nameOf(declaration);
  if (!name) return false;
  if (const auto *alias = dyn_cast<clang::TypedefNameDecl>(&declaration))
    return alias->getAnonDeclWithTypedefName() || stateType(*name, alias->getUnderlyingType(), context, premises);
  const auto *variable = dyn_cast<clang::VarDecl>(&declaration);
  if (!variable || variable->hasAttr<clang::CUDASharedAttr>() || variable->getType()->isIncompleteType()) return false;
  const bool hasType = stateType(concat("decltype(", *name, ")"), variable->getType(), context, premises);
  // Generated code reads any other variable itself.
  return hasType && (!variable->getType().isConstant(context) || stateValue(declaration, premises));
}

} // namespace warpsmith::frontend

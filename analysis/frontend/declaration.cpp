#include "analysis/frontend/declaration.h"

#include "analysis/frontend/access.h"
#include "analysis/frontend/location.h"
#include "analysis/frontend/translation_unit.h"
#include "support/text.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/Expr.h>
#include <clang/AST/QualTypeNames.h>

#include <set>

namespace warpsmith::frontend {
namespace {

using llvm::dyn_cast;

clang::PrintingPolicy policyOf(const clang::ASTContext &context) {
  clang::PrintingPolicy policy = context.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  policy.PolishForDeclaration = true;
  return policy;
}

/// The declarations that a type or a template argument names.
class NamedDeclarations {
public:
  void add(clang::QualType type) {
    type = type.getCanonicalType();
    if (const clang::TagDecl *tag = type->getAsTagDecl()) {
      add(*tag);
    } else if (const auto *function = type->getAs<clang::FunctionProtoType>()) {
      add(function->getReturnType());
      for (const clang::QualType parameter : function->param_types()) add(parameter);
    } else if (const clang::ArrayType *array = type->getAsArrayTypeUnsafe()) {
      add(array->getElementType());
    } else if (!type->getPointeeType().isNull()) {
      add(type->getPointeeType());
    }
  }

  void add(const clang::TemplateArgument &argument) {
    switch (argument.getKind()) {
    case clang::TemplateArgument::Type: add(argument.getAsType()); break;
    case clang::TemplateArgument::Integral: add(argument.getIntegralType()); break;
    case clang::TemplateArgument::Declaration: add(*argument.getAsDecl()); break;
    case clang::TemplateArgument::Template: add(*argument.getAsTemplate().getAsTemplateDecl()); break;
    case clang::TemplateArgument::Pack:
      for (const clang::TemplateArgument &element : argument.pack_elements()) add(element);
      break;
    default: break;
    }
  }

  std::vector<const clang::NamedDecl *> all;

private:
  void add(const clang::NamedDecl &declaration) {
    all.push_back(&declaration);
    if (const auto *instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&declaration))
      for (const clang::TemplateArgument &argument : instance->getTemplateArgs().asArray()) add(argument);
    if (const auto *parent = dyn_cast<clang::RecordDecl>(declaration.getDeclContext())) add(*parent);
  }
};

bool canBeNamed(const clang::NamedDecl &declaration) {
  const auto *tag = dyn_cast<clang::TagDecl>(&declaration);
  return !declaration.getParentFunctionOrMethod() && (!tag || tag->hasNameForLinkage()) &&
         isPublicInItsScope(declaration);
}

/// Where the source spells out a declaration, which for an instantiation is in its template.
const clang::Decl &writtenForm(const clang::NamedDecl &declaration) {
  if (const auto *record = dyn_cast<clang::CXXRecordDecl>(&declaration))
    if (const clang::CXXRecordDecl *pattern = record->getTemplateInstantiationPattern()) return *pattern;
  if (const auto *function = dyn_cast<clang::FunctionDecl>(&declaration))
    if (const clang::FunctionDecl *pattern = function->getTemplateInstantiationPattern()) return *pattern;
  return declaration;
}

class Describer {
public:
  Describer(const clang::FunctionDecl &kernel, const Places &places)
      : kernel_(kernel), context_(kernel.getASTContext()), places_(places), policy_(policyOf(context_)) {}

  std::variant<KernelDeclaration, Reason> describe() const {
    const NamedDeclarations named = namedDeclarations();
    if (const std::optional<std::string> obstacle = findObstacle(named))
      return Reason{*obstacle, locationOf(kernel_.getLocation(), context_.getSourceManager())};

    KernelDeclaration result;
    for (const clang::DeclContext *parent = kernel_.getDeclContext(); parent; parent = parent->getParent())
      if (const auto *space = dyn_cast<clang::NamespaceDecl>(parent))
        if (const std::optional<Scope> scope = scopeOf(*space)) result.scope.insert(result.scope.begin(), *scope);
    for (unsigned i = 0; i < kernel_.getNumParams(); ++i) result.parameters.push_back(parameter(i));

    const clang::FunctionTemplateDecl *primary = kernel_.getPrimaryTemplate();
    const clang::Decl *first = primary ? primary->getCanonicalDecl()->getTemplatedDecl() : kernel_.getFirstDecl();
    const clang::SourceManager &sources = context_.getSourceManager();
    const auto isInFile = [&](const clang::Decl &one) {
      return sources.isWrittenInMainFile(sources.getExpansionLoc(one.getLocation()));
    };
    result.isExternal = !primary && kernel_.isExternallyVisible() && !kernel_.isInlined() &&
                        (!kernel_.isDefined() || isInFile(kernel_));
    result.isInHeader = !isInFile(*first);
    result.declaredAt = places_.after(*first);
    result.definedAt = places_.after(writtenForm(kernel_));
    if (primary) {
      result.templateArguments = "<" + join(printed(kernel_.getTemplateSpecializationArgs()->asArray()), ", ") + ">";
      result.pattern = pattern(*primary->getCanonicalDecl());
    }
    for (const clang::NamedDecl *declaration : named.all) {
      size_t &place = primary ? result.declaredAt : result.definedAt;
      place = std::max(place, places_.after(writtenForm(*declaration)));
    }
    result.definedAt = std::max(result.definedAt, result.declaredAt);
    return result;
  }

private:
  NamedDeclarations namedDeclarations() const {
    NamedDeclarations named;
    for (const clang::ParmVarDecl *parameter : kernel_.parameters()) named.add(parameter->getType());
    if (const clang::TemplateArgumentList *arguments = kernel_.getTemplateSpecializationArgs())
      for (const clang::TemplateArgument &argument : arguments->asArray()) named.add(argument);
    return named;
  }

  std::optional<std::string> findObstacle(const NamedDeclarations &named) const {
    if (!kernel_.getDeclContext()->getRedeclContext()->isFileContext()) return "the kernel is a member of a class";
    if (kernel_.getPrimaryTemplate() && !std::ranges::all_of(named.all, [](auto *one) { return canBeNamed(*one); }))
      return "the kernel is instantiated with a lambda, or a local or private type, which a launcher cannot name";
    std::set<llvm::StringRef> names;
    for (const clang::ParmVarDecl *parameter : kernel_.parameters()) {
      if (!parameter->getName().empty() && !names.insert(parameter->getName()).second)
        return "the parameter pack '" + parameter->getNameAsString() + "' holds several arguments under one name";
      const clang::CXXRecordDecl *record = parameter->getType()->getAsCXXRecordDecl();
      if (record && (record->hasNonTrivialCopyConstructor() || record->hasNonTrivialDestructor()))
        return "a launcher would run the copy constructor or destructor of '" + parameter->getNameAsString() +
               "' more often than the launch does";
    }
    return std::nullopt;
  }

  /// A template's argument was written somewhere else, so it needs its full name.
  clang::QualType qualified(clang::QualType type) const {
    const bool inNamespace = !kernel_.getDeclContext()->getRedeclContext()->isTranslationUnit();
    return clang::TypeName::getFullyQualifiedType(type.getCanonicalType(), context_, inNamespace);
  }

  std::vector<std::string> printed(llvm::ArrayRef<clang::TemplateArgument> arguments) const {
    std::vector<std::string> texts;
    for (const clang::TemplateArgument &argument : arguments) {
      if (argument.getKind() == clang::TemplateArgument::Pack) {
        for (std::string &element : printed(argument.pack_elements())) texts.push_back(std::move(element));
      } else if (argument.getKind() == clang::TemplateArgument::Type) {
        texts.push_back(qualified(argument.getAsType()).getAsString(policy_));
      } else {
        llvm::raw_string_ostream text(texts.emplace_back());
        argument.print(policy_, text, /*IncludeType=*/true);
      }
    }
    return texts;
  }

  Parameter spell(const clang::ParmVarDecl &declared, clang::QualType type) const {
    Parameter result;
    result.name = declared.getName().str();
    result.isPack = declared.isParameterPack();
    std::string text;
    llvm::raw_string_ostream stream(text);
    type.getNonPackExpansionType().getUnqualifiedType().print(stream, policy_, "@");
    result.typeBefore = text.substr(0, text.rfind('@'));
    result.typeAfter = text.substr(text.rfind('@') + 1);
    return result;
  }

  std::string printed(const clang::Expr &expression) const {
    std::string text;
    llvm::raw_string_ostream stream(text);
    expression.printPretty(stream, nullptr, policy_);
    return text;
  }

  Parameter parameter(unsigned index) const {
    const clang::ParmVarDecl &defined = *kernel_.getParamDecl(index);
    // The first declaration's spelling of the type is valid everywhere after it.
    const clang::ParmVarDecl &first = *kernel_.getFirstDecl()->getParamDecl(index);
    const bool isInstance = kernel_.getPrimaryTemplate() != nullptr;
    Parameter result = spell(defined, isInstance ? qualified(defined.getType()) : first.getType());
    if (!defined.getType()->isIncompleteType())
      result.bytes = context_.getTypeSizeInChars(defined.getType()).getQuantity();
    if (first.hasDefaultArg() && !first.hasUninstantiatedDefaultArg()) {
      const clang::Expr &value = *first.getDefaultArg();
      clang::Expr::EvalResult folded;
      const bool isNumber =
          isInstance && first.getType()->isIntegralType(context_) && value.EvaluateAsInt(folded, context_);
      result.defaultArgument = isNumber ? folded.Val.getAsString(context_, first.getType()) : printed(value);
    }
    return result;
  }

  std::optional<KernelTemplate> pattern(const clang::FunctionTemplateDecl &primary) const {
    std::vector<std::string> arguments;
    for (const clang::NamedDecl *parameter : *primary.getTemplateParameters()) {
      if (parameter->getName().empty()) break;
      arguments.push_back(parameter->getName().str() + (parameter->isParameterPack() ? "..." : ""));
    }
    const clang::TemplateParameterList &list = *primary.getTemplateParameters();
    const bool namesAllThatMatter = std::ranges::none_of(list.asArray().drop_front(arguments.size()),
                                                         [](const auto *one) { return !one->getName().empty(); });
    const clang::FunctionDecl &function = *primary.getTemplatedDecl();
    if (!namesAllThatMatter || arguments.size() < list.getMinRequiredArguments() ||
        function.getTrailingRequiresClause())
      return std::nullopt;

    KernelTemplate result;
    result.identity = std::to_string(primary.getLocation().getRawEncoding());
    llvm::raw_string_ostream header(result.header);
    list.print(header, context_, policy_);
    result.arguments = "<" + join(arguments, ", ") + ">";
    for (const clang::ParmVarDecl *parameter : function.parameters()) {
      result.parameters.push_back(spell(*parameter, parameter->getType()));
      if (parameter->hasDefaultArg()) result.parameters.back().defaultArgument = printed(*parameter->getInit());
    }
    result.declaredAt = places_.after(function);
    return result;
  }

  const clang::FunctionDecl &kernel_;
  const clang::ASTContext &context_;
  const Places &places_;
  clang::PrintingPolicy policy_;
};

} // namespace

std::variant<KernelDeclaration, Reason> describeDeclaration(const clang::FunctionDecl &kernel, const Places &places) {
  return Describer(kernel, places).describe();
}

std::string displayNameOf(const clang::FunctionDecl &kernel) {
  std::string name;
  llvm::raw_string_ostream stream(name);
  kernel.getNameForDiagnostic(stream, policyOf(kernel.getASTContext()), /*Qualified=*/true);
  return name;
}

} // namespace warpsmith::frontend

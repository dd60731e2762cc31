#include "analysis/frontend/find_premises.h"

#include "analysis/frontend/macro_log.h"
#include "analysis/frontend/state_declaration.h"
#include "analysis/frontend/translation_unit.h"
#include "support/text.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Lex/Preprocessor.h>

namespace warpsmith::frontend {
namespace {

enum class Subject : uint8_t { Kernel, ArgumentTypes, HostCode };

class PremiseFinder : public clang::ConstDynamicRecursiveASTVisitor {
public:
  PremiseFinder(const TranslationUnit &unit, Subject subject, Premises &premises)
      : log_(unit.macroLog()), preprocessor_(unit.preprocessor()), sources_(preprocessor_.getSourceManager()),
        subject_(subject), premises_(premises) {
    ShouldVisitImplicitCode = true;
  }

  /// The functions of the host whose bodies matter.
  std::vector<const clang::FunctionDecl *> trusted;

  void follow(const clang::Decl *declaration) {
    if (!declaration || log_.isInPlatform(declaration->getLocation()) || !seen_.insert(declaration).second) return;
    if (const auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration)) return followFunction(*function);
    if (const auto *record = llvm::dyn_cast<clang::RecordDecl>(declaration)) return followRecord(*record);
    if (llvm::isa<clang::FieldDecl, clang::EnumConstantDecl>(declaration))
      follow(llvm::cast<clang::Decl>(declaration->getDeclContext()));
    const auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    if (variable && subject_ == Subject::ArgumentTypes && !variable->getType()->getContainedAutoType() &&
        variable->getTypeSourceInfo()) {
      TraverseTypeLoc(variable->getTypeSourceInfo()->getTypeLoc());
      return;
    }
    if (subject_ != Subject::ArgumentTypes || llvm::isa<clang::TypeDecl>(declaration))
      addText(declaration->getSourceRange());
    if (variable) follow(variable->getInitializingDeclaration());
    if (const auto *named = llvm::dyn_cast<clang::NamedDecl>(declaration)) state(*named);
    TraverseDecl(declaration);
  }

  /// Takes in the macros and conditions that shaped this text.
  void addText(clang::SourceRange range) {
    for (const Expansion *expansion : log_.expansionsIn(range)) addMacro(expansion->state);
    for (const Conditional *conditional : log_.conditionalsAt(range)) addConditional(*conditional);
  }

  void addMacro(const MacroState &state) {
    noteVariance(state.variance);
    const clang::MacroInfo *macro = state.macro;
    if (state.name->getName() == "assert")
      premises_.conditions.insert(preprocessor_.isMacroDefined("NDEBUG") ? "defined(NDEBUG)" : "!defined(NDEBUG)");
    if (!macro || macro->isUsedForHeaderGuard() || !seen_.insert(macro).second) return;
    const clang::SourceLocation place = macro->getDefinitionLoc();
    if (log_.isInPlatform(place) || state.name->getName().starts_with("__CUDA_ARCH_")) return;
    const std::vector<const Conditional *> around = log_.conditionalsAt(place);
    const bool isFixed = !isInHeader(place) && around.empty();
    if (isFixed && subject_ == Subject::HostCode) return;
    if (state.variance == Variance::None && isAsItWas(state) && canBeQuoted(*macro)) {
      premises_.macros[state.name->getName().str()] = definitionOf(*macro);
      return;
    }
    for (const Conditional *conditional : around) addConditional(*conditional);
    const bool isPragma = macro->getNumTokens() > 0 && preprocessor_.getSpelling(macro->tokens().front()) == "_Pragma";
    if (!isFixed && !isPragma && (isInHeader(place) || !isAsItWas(state))) giveUpOn(place);
  }

  /// Text that was left out may hold another overload or specialization of a function.
  void addRivals() {
    for (const auto &[file, log] : log_.files())
      for (const Conditional &conditional : log.conditionals)
        if (llvm::any_of(conditional.skippedWords, [&](const std::string &word) { return callees_.contains(word); }))
          addConditional(conditional);
  }

  bool VisitDeclRefExpr(const clang::DeclRefExpr *mention) override { return reach(mention->getDecl()); }
  bool VisitMemberExpr(const clang::MemberExpr *member) override { return reach(member->getMemberDecl()); }
  bool VisitCXXConstructExpr(const clang::CXXConstructExpr *made) override { return reach(made->getConstructor()); }
  bool VisitTypedefType(const clang::TypedefType *type) override { return reach(type->getDecl()); }
  bool VisitUsingType(const clang::UsingType *type) override { return reach(type->getDecl()->getTargetDecl()); }
  bool VisitTagType(const clang::TagType *type) override { return reach(type->getDecl()->getDefinitionOrSelf()); }

  bool VisitTemplateSpecializationType(const clang::TemplateSpecializationType *type) override {
    return reach(type->isTypeAlias() ? type->getTemplateName().getAsTemplateDecl()
                                     : static_cast<const clang::Decl *>(type->getAsTagDecl()));
  }

  bool VisitTypeLoc(clang::TypeLoc type) override {
    if (subject_ == Subject::ArgumentTypes) addText(type.getSourceRange());
    return true;
  }

private:
  bool reach(const clang::Decl *declaration) {
    follow(declaration);
    return true;
  }

  bool isInHeader(clang::SourceLocation place) const {
    return !sources_.isWrittenInMainFile(sources_.getExpansionLoc(place));
  }

  void giveUpOn(clang::SourceLocation place) {
    premises_.isOpaque = true;
    const clang::OptionalFileEntryRef file =
        sources_.getFileEntryRefForID(sources_.getFileID(sources_.getExpansionLoc(place)));
    if (file && isInHeader(place)) premises_.headers.insert(file->getName().str());
  }

  void followFunction(const clang::FunctionDecl &function) {
    if (subject_ == Subject::ArgumentTypes) {
      if (const clang::FunctionTypeLoc type = function.getFunctionTypeLoc()) TraverseTypeLoc(type.getReturnLoc());
      return;
    }
    const bool isKernel = function.hasAttr<clang::CUDAGlobalAttr>();
    if (subject_ == Subject::HostCode && !llvm::is_contained(trusted, &function)) return;
    if (!isKernel && function.getIdentifier()) callees_.insert(function.getName().str());
    if (const auto *method = llvm::dyn_cast<clang::CXXMethodDecl>(&function)) follow(method->getParent());
    for (const clang::FunctionDecl *each : function.redecls()) follow(each);
    if (function.isImplicit() || function.isDefaulted()) return;
    if (function.doesThisDeclarationHaveABody() && isInHeader(function.getBody()->getBeginLoc()))
      giveUpOn(function.getBody()->getBeginLoc());
    addText(function.getSourceRange());
    if (const clang::FunctionDecl *pattern = function.getTemplateInstantiationPattern()) {
      const clang::FunctionTemplateDecl *generic = pattern->getDescribedFunctionTemplate();
      addText(generic ? generic->getSourceRange() : pattern->getSourceRange());
    }
    if (const clang::TemplateArgumentList *arguments = function.getTemplateSpecializationArgs())
      TraverseTemplateArguments(arguments->asArray());
    TraverseDecl(&function);
  }

  /// Its methods count only once they are called.
  void followRecord(const clang::RecordDecl &record) {
    if (subject_ == Subject::HostCode || !record.isCompleteDefinition()) return;
    addText(record.getSourceRange());
    state(record);
    for (const clang::FieldDecl *field : record.fields()) TraverseDecl(field);
    if (const auto *derived = llvm::dyn_cast<clang::CXXRecordDecl>(&record))
      for (const clang::CXXBaseSpecifier &base : derived->bases()) TraverseType(base.getType());
  }

  void state(const clang::NamedDecl &declaration) {
    // What a function declares for itself is part of its body.
    if (declaration.getParentFunctionOrMethod() || llvm::isa<clang::FieldDecl, clang::ParmVarDecl>(declaration)) return;
    const bool isOwn = !isInHeader(declaration.getLocation());
    if (subject_ == Subject::HostCode) {
      if (!isOwn) stateValue(declaration, premises_);
    } else if (!(isOwn && llvm::isa<clang::RecordDecl>(declaration)) && !stateDeclaration(declaration, premises_) &&
               !isOwn) {
      giveUpOn(declaration.getLocation());
    }
  }

  void noteVariance(Variance variance) {
    premises_.dependsOnSide |= variance != Variance::None;
    premises_.dependsOnTarget |= variance == Variance::Target;
  }

  bool isAsItWas(const MacroState &state) const { return preprocessor_.getMacroInfo(state.name) == state.macro; }

  /// Whether its expansion can be made into a string, and gives the same one twice.
  bool canBeQuoted(const clang::MacroInfo &macro, int depth = 0) const {
    constexpr int kDeepestMacro = 16;
    int open = 0;
    for (const clang::Token &token : macro.tokens()) {
      open += static_cast<int>(token.is(clang::tok::l_paren)) - static_cast<int>(token.is(clang::tok::r_paren));
      const clang::IdentifierInfo *name = token.getIdentifierInfo();
      const clang::MacroInfo *inner = name ? preprocessor_.getMacroInfo(name) : nullptr;
      if (open < 0 || (name && llvm::is_contained({"_Pragma", "__COUNTER__"}, name->getName()))) return false;
      if (inner && !log_.isInPlatform(inner->getDefinitionLoc()) &&
          (depth == kDeepestMacro || !canBeQuoted(*inner, depth + 1)))
        return false;
    }
    return open == 0;
  }

  MacroDefinition definitionOf(const clang::MacroInfo &macro) const {
    MacroDefinition definition;
    std::vector<std::string> parameters;
    for (const clang::IdentifierInfo *parameter : macro.params()) parameters.push_back(parameter->getName().str());
    if (macro.isVariadic()) parameters.back() = (macro.isC99Varargs() ? "" : parameters.back()) + "...";
    if (macro.isFunctionLike()) definition.parameters = "(" + join(parameters, ", ") + ")";
    for (const clang::Token &token : macro.tokens())
      definition.body +=
          (token.hasLeadingSpace() && !definition.body.empty() ? " " : "") + preprocessor_.getSpelling(token);
    return definition;
  }

  void addConditional(const Conditional &conditional) {
    if (!seen_.insert(&conditional).second) return;
    noteVariance(conditional.variance);
    for (const Conditional::Test &test : conditional.tests) {
      const auto canBeAskedAgain = [&](const MacroState &state) {
        return state.variance == Variance::None && isAsItWas(state) && state.name->getName() != "__has_include";
      };
      if (test.names.empty()) continue;
      if (llvm::all_of(test.names, canBeAskedAgain)) {
        const bool isPlain = test.names.size() == 1 && test.text.starts_with("defined(") && test.text.ends_with(')');
        premises_.conditions.insert(concat(test.holds ? "" : "!", isPlain ? test.text : "(" + test.text + ")"));
        continue;
      }
      // What it left behind stands in for what it found, as when it gives a macro its default.
      for (const MacroState &state : test.names) {
        const clang::MacroInfo *last = preprocessor_.getMacroInfo(state.name);
        if (state.variance != Variance::None || state.name->getName() == "defined") continue;
        if (last)
          addMacro({state.name, last});
        else if (!state.macro && !state.name->isKeyword(preprocessor_.getLangOpts()))
          premises_.conditions.insert(concat("!defined(", state.name->getName().str(), ")"));
      }
    }
  }

  const MacroLog &log_;
  clang::Preprocessor &preprocessor_;
  const clang::SourceManager &sources_;
  Subject subject_;
  Premises &premises_;
  /// Declarations, macros and conditionals.
  std::set<const void *> seen_;
  std::set<std::string> callees_;
};

} // namespace

Premises premisesOfKernel(const clang::FunctionDecl &kernel, const TranslationUnit &unit) {
  Premises premises;
  PremiseFinder finder(unit, Subject::Kernel, premises);
  finder.follow(&kernel);
  finder.addRivals();
  return premises;
}

void addPremisesOfLaunch(const clang::CUDAKernelCallExpr &launch, const TranslationUnit &unit, Premises &premises) {
  const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(launch.getCallee()->IgnoreParenImpCasts());
  if (!name) return;
  PremiseFinder callee(unit, Subject::Kernel, premises);
  for (const Expansion *expansion : unit.macroLog().expansionsIn(name->getSourceRange()))
    callee.addMacro(expansion->state);
  for (const clang::TemplateArgumentLoc &argument : name->template_arguments())
    callee.TraverseTemplateArgumentLoc(argument);
  const clang::FunctionTemplateDecl *primary = launch.getDirectCallee()->getPrimaryTemplate();
  const bool isDeduced = primary && name->getNumTemplateArgs() < primary->getTemplateParameters()->size();
  if (!isDeduced && !name->hadMultipleCandidates()) return;
  PremiseFinder types(unit, Subject::ArgumentTypes, premises);
  for (const clang::Expr *argument : launch.arguments()) types.TraverseStmt(argument);
}

Premises premisesOfHostCode(const std::vector<const clang::FunctionDecl *> &functions, const TranslationUnit &unit) {
  Premises premises;
  PremiseFinder finder(unit, Subject::HostCode, premises);
  finder.trusted = functions;
  for (const clang::FunctionDecl *function : functions) finder.follow(function);
  finder.addRivals();
  return premises;
}

} // namespace warpsmith::frontend

#include "analysis/frontend/host/index.h"

#include "analysis/frontend/location.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Lex/Lexer.h>

#include <cctype>

namespace warpsmith::frontend::host {
namespace {

bool isInTemplate(const FunctionDecl *function) {
  return function && (function->isTemplateInstantiation() ||
                      isInTemplate(dyn_cast_or_null<FunctionDecl>(function->getParentFunctionOrMethod())));
}

void addWords(std::string_view text, std::set<std::string> &words) {
  std::string word;
  for (const char letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) || letter == '_')
      word += letter;
    else
      words.insert(std::exchange(word, {}));
  }
}

} // namespace

Index::Index(const TranslationUnit &unit, const UserCode &code, const SiteTable &sites, const SourceFile &source,
             const Places &places, const std::vector<Span> &skipped)
    : context(unit.context()), log(unit.macroLog()), source(source), unit_(unit), sites_(sites), textPlaces_(places) {
  for (const FunctionDecl *function : code.functions) {
    if (function->hasAttr<clang::CUDAGlobalAttr>()) continue;
    functions.push_back(function);
    add(function->getBody(), nullptr, function);
    if (const auto *constructor = dyn_cast<clang::CXXConstructorDecl>(function))
      for (const clang::CXXCtorInitializer *member : constructor->inits()) add(member->getInit(), nullptr, function);
  }
  for (const VarDecl *global : code.globals) add(global->getInit(), nullptr, nullptr);
  for (const Span &span : skipped)
    addWords(std::string_view(source.text).substr(span.begin, span.end - span.begin), skippedWords_);
  isWholeProgram_ = llvm::any_of(functions, [](const FunctionDecl *function) { return function->isMain(); }) &&
                    llvm::none_of(mentions_,
                                  [&](const auto &entry) {
                                    const auto *function = dyn_cast<FunctionDecl>(entry.first);
                                    return function && !function->isDefined() && !function->isImplicit() &&
                                           !log.isInPlatform(function->getLocation());
                                  }) &&
                    llvm::none_of(calls, [&](const CallExpr *call) {
                      const FunctionDecl *method =
                          isa<clang::CXXMemberCallExpr>(call) ? call->getDirectCallee() : nullptr;
                      return method && !method->isDefined() && !log.isInPlatform(method->getLocation());
                    });
}

bool Index::isAsTheHostSeesIt(const FunctionDecl &function) const {
  return !unit_.errors().in(function) &&
         !(context.getLangOpts().CUDAIsDevice && log.dependsOnSide(function.getBody()->getSourceRange()));
}

bool Index::mayChange(const clang::Decl &declaration) const {
  const clang::SourceManager &sources = context.getSourceManager();
  const clang::SourceLocation place = sources.getExpansionLoc(declaration.getLocation());
  return source.headers == Headers::MayChange && !sources.isWrittenInMainFile(place) && !log.isInPlatform(place);
}

void Index::add(const Stmt *statement, const Stmt *parent, const FunctionDecl *function) {
  if (!statement || !owners_.try_emplace(statement, parent, function).second) return;
  if (const auto *mention = dyn_cast<clang::DeclRefExpr>(statement))
    mentions_[mention->getDecl()->getCanonicalDecl()].push_back(mention);
  if (const auto *call = dyn_cast<CallExpr>(statement)) calls.push_back(call);
  if (const auto *declarations = dyn_cast<clang::DeclStmt>(statement)) {
    for (const clang::Decl *declaration : declarations->decls()) {
      const auto *variable = dyn_cast<VarDecl>(declaration);
      if (variable) declarations_[variable] = statement;
      if (variable && variable->hasInit()) initializers_[variable->getInit()] = variable;
    }
  }
  if (const auto *defaulted = dyn_cast<clang::CXXDefaultArgExpr>(statement))
    add(defaulted->getExpr(), nullptr, function);
  // A lambda's body is a function of its own.
  const auto *lambda = dyn_cast<clang::LambdaExpr>(statement);
  for (const Stmt *child : statement->children())
    if (!lambda || child != lambda->getBody()) add(child, statement, function);
}

const Stmt *Index::parentOf(const Stmt &statement) const { return owners_.lookup(&statement).first; }

const Stmt *Index::userOf(const Stmt &statement) const {
  const Stmt *parent = parentOf(statement);
  return parent && isa<clang::ParenExpr, clang::CastExpr>(parent) ? userOf(*parent) : parent;
}

const FunctionDecl *Index::functionOf(const Stmt &statement) const { return owners_.lookup(&statement).second; }
const VarDecl *Index::initializedBy(const Stmt &statement) const { return initializers_.lookup(&statement); }
const Stmt *Index::declarationOf(const VarDecl &variable) const { return declarations_.lookup(&variable); }

const std::vector<const clang::DeclRefExpr *> &Index::mentionsOf(const clang::Decl &declaration) const {
  static const std::vector<const clang::DeclRefExpr *> none;
  const auto found = mentions_.find(declaration.getCanonicalDecl());
  return found == mentions_.end() ? none : found->second;
}

std::optional<std::vector<const CallExpr *>> Index::callersOf(const FunctionDecl &function) const {
  if (function.isExternallyVisible() || isa<clang::CXXMethodDecl>(function)) return std::nullopt;
  std::vector<const CallExpr *> callers;
  for (const clang::DeclRefExpr *mention : mentionsOf(function)) {
    const auto *call = dyn_cast_or_null<CallExpr>(userOf(*mention));
    if (!call || call->getCallee()->IgnoreParenCasts() != mention) return std::nullopt;
    callers.push_back(call);
  }
  return callers;
}

bool Index::contains(const Stmt &outer, const Stmt &inner) const {
  const Stmt *parent = parentOf(inner);
  return &outer == &inner || (parent && contains(outer, *parent));
}

std::vector<const Stmt *> Index::loopsAround(const Stmt &statement) const {
  std::vector<const Stmt *> loops;
  for (const Stmt *outer = parentOf(statement); outer; outer = parentOf(*outer))
    if (isLoop(*outer)) loops.push_back(outer);
  return loops;
}

bool Index::isAliased(const VarDecl &variable, Captures captures) const {
  if (variable.getType()->isReferenceType()) return true;
  return llvm::any_of(mentionsOf(variable), [&](const Stmt *place) {
    const Stmt *parent = parentOf(*place);
    for (; parent; place = parent, parent = parentOf(*place)) {
      const auto *cast = dyn_cast<clang::CastExpr>(parent);
      if (cast && cast->getCastKind() == clang::CK_LValueToRValue) return false;
      if (!cast && !isa<clang::ParenExpr, clang::MemberExpr>(parent)) break;
    }
    if (!parent) return true;
    if (isa<clang::LambdaExpr>(parent)) return captures == Captures::AreAliases;
    if (const auto *unary = dyn_cast<clang::UnaryOperator>(parent); unary && unary->getOpcode() == clang::UO_AddrOf) {
      const auto *call = dyn_cast_or_null<CallExpr>(userOf(*unary));
      return !call || !libraryCallee(*call).starts_with("cudaMalloc");
    }
    if (const auto *copy = dyn_cast<clang::CXXConstructExpr>(parent)) return !copy->getConstructor()->isTrivial();
    if (const auto *call = dyn_cast<CallExpr>(parent))
      return !llvm::is_contained({"min", "max", "swap", "data", "size"}, libraryCallee(*call));
    return !isa<clang::UnaryOperator, clang::BinaryOperator, clang::UnaryExprOrTypeTraitExpr>(parent);
  });
}

std::optional<SiteRef> Index::siteOf(const clang::CUDAKernelCallExpr &launch) const {
  const auto found = sites_.find(&launch);
  if (found == sites_.end()) return std::nullopt;
  return SiteRef{static_cast<size_t>(found->second.first - source.kernels.data()), found->second.second};
}

Location Index::locate(const Stmt &statement) const {
  return locationOf(statement.getBeginLoc(), context.getSourceManager());
}

std::optional<Span> Index::spanOf(const Stmt &statement, Text text) const {
  const clang::SourceManager &sources = context.getSourceManager();
  const auto written = [&](clang::SourceLocation place) {
    while (sources.isMacroArgExpansion(place)) place = sources.getImmediateSpellingLoc(place);
    return place;
  };
  const clang::SourceLocation first = written(statement.getBeginLoc()), last = written(statement.getEndLoc());
  if ((text == Text::Own && isInTemplate(functionOf(statement))) || !first.isFileID() || !last.isFileID() ||
      !sources.isWrittenInMainFile(first) || !sources.isWrittenInMainFile(last))
    return std::nullopt;
  return Span{sources.getFileOffset(first),
              sources.getFileOffset(last) + clang::Lexer::MeasureTokenLength(last, sources, context.getLangOpts())};
}

std::optional<Span> Index::wholeSpanOf(const Stmt &statement, Text text) const {
  const clang::SourceManager &sources = context.getSourceManager();
  const std::optional<size_t> begin = startOf(statement, text);
  const clang::SourceLocation last = sources.getExpansionRange(statement.getEndLoc()).getEnd();
  if (!begin || !sources.isWrittenInMainFile(last)) return std::nullopt;
  const size_t end =
      sources.getFileOffset(last) + clang::Lexer::MeasureTokenLength(last, sources, context.getLangOpts());
  const bool endsInFile = statement.getEndLoc().isFileID();
  if (endsInFile &&
      (source.text.at(end - 1) == ';' || (source.text.at(end - 1) == '}' && !isa<Expr, clang::ReturnStmt>(statement))))
    return Span{*begin, end};
  // A macro may hold further statements.
  const std::optional<clang::Token> next = clang::Lexer::findNextToken(last, sources, context.getLangOpts());
  if (!next || next->isNot(clang::tok::semi) ||
      (!endsInFile && !clang::Lexer::isAtEndOfMacroExpansion(statement.getEndLoc(), sources, context.getLangOpts())))
    return std::nullopt;
  return Span{*begin, sources.getFileOffset(next->getEndLoc())};
}

std::optional<Span> Index::statementAround(const Stmt &expression) const {
  const Stmt *statement = &expression;
  while (isa_and_nonnull<clang::FullExpr, clang::ParenExpr>(parentOf(*statement))) statement = parentOf(*statement);
  return isa_and_nonnull<clang::CompoundStmt>(parentOf(*statement)) ? wholeSpanOf(*statement) : std::nullopt;
}

std::optional<size_t> Index::startOf(const Stmt &statement, Text text) const {
  const clang::SourceManager &sources = context.getSourceManager();
  clang::SourceLocation place = statement.getBeginLoc();
  if (place.isMacroID() && !clang::Lexer::isAtStartOfMacroExpansion(place, sources, context.getLangOpts(), &place))
    return std::nullopt;
  if ((text == Text::Own && isInTemplate(functionOf(statement))) || !sources.isWrittenInMainFile(place))
    return std::nullopt;
  return sources.getFileOffset(place);
}

size_t Index::placeBefore(const Stmt &statement) const {
  const clang::SourceManager &sources = context.getSourceManager();
  const clang::SourceLocation start = sources.getExpansionLoc(statement.getBeginLoc());
  const clang::Decl *previous = nullptr;
  for (const clang::Decl *declaration : context.getTranslationUnitDecl()->decls()) {
    const clang::SourceLocation end = sources.getExpansionLoc(declaration->getEndLoc());
    if (end.isValid() && !declaration->isImplicit() && sources.isBeforeInTranslationUnit(end, start))
      previous = declaration;
  }
  return previous ? textPlaces_.after(*previous) : 0;
}

llvm::StringRef libraryCallee(const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  if (!callee || !callee->getIdentifier()) return "";
  const clang::SourceManager &sources = callee->getASTContext().getSourceManager();
  const FunctionDecl *definition = callee->getDefinition();
  const bool isLibrarys = sources.isInSystemHeader((definition ? definition : callee->getFirstDecl())->getLocation());
  return isLibrarys || callee->getBuiltinID() != 0 ? callee->getName() : "";
}

const FunctionDecl *definitionCalled(const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  const auto *method = dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  return !callee || (method && method->isVirtual()) ? nullptr : callee->getDefinition();
}

const VarDecl *variableIn(const Expr &expression) {
  const auto *mention = dyn_cast<clang::DeclRefExpr>(expression.IgnoreParenImpCasts());
  return mention ? dyn_cast<VarDecl>(mention->getDecl()->getCanonicalDecl()) : nullptr;
}

bool isLoop(const Stmt &statement) {
  const auto *once = dyn_cast<clang::DoStmt>(&statement);
  if (!once) return isa<clang::ForStmt, clang::WhileStmt, clang::CXXForRangeStmt>(statement);
  const Expr *condition = once->getCond()->IgnoreParenImpCasts();
  const auto *number = dyn_cast<clang::IntegerLiteral>(condition);
  const auto *truth = dyn_cast<clang::CXXBoolLiteralExpr>(condition);
  return !(number && number->getValue() == 0) && !(truth && !truth->getValue());
}

const Stmt *findIn(const Stmt *statement, const std::function<bool(const Stmt &)> &matches) {
  if (!statement || matches(*statement)) return statement;
  for (const Stmt *child : statement->children())
    if (const Stmt *found = findIn(child, matches)) return found;
  return nullptr;
}

bool hasJumps(const clang::CompoundStmt &block) {
  return llvm::any_of(block.body(), llvm::IsaPred<clang::SwitchCase>) ||
         findIn(&block, [](const Stmt &statement) { return isa<clang::LabelStmt>(statement); });
}

const VarDecl *destructedIn(const Stmt &statement) {
  if (const auto *declarations = dyn_cast<clang::DeclStmt>(&statement))
    for (const clang::Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration);
          variable && variable->getType().getNonReferenceType().isDestructedType())
        return variable;
  return nullptr;
}

bool holdsPointer(clang::QualType type) {
  const clang::Type *element = type->getBaseElementTypeUnsafe();
  const clang::CXXRecordDecl *record = element->getAsCXXRecordDecl();
  if (!record) return element->isPointerType() || element->isReferenceType();
  return !record->hasDefinition() || llvm::any_of(record->fields(), [](const clang::FieldDecl *field) {
    return holdsPointer(field->getType());
  }) || llvm::any_of(record->bases(), [](const clang::CXXBaseSpecifier &base) { return holdsPointer(base.getType()); });
}

} // namespace warpsmith::frontend::host

// The user's host code, indexed so that it can be walked upwards and from a declaration to its uses.
#pragma once

#include "analysis/frontend/launch_sites.h"
#include "analysis/frontend/macro_log.h"
#include "analysis/frontend/translation_unit.h"

#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

namespace warpsmith::frontend::host {

using clang::CallExpr;
using clang::Expr;
using clang::FunctionDecl;
using clang::Stmt;
using clang::VarDecl;
using llvm::dyn_cast;
using llvm::dyn_cast_or_null;
using llvm::isa;

/// Ends the reason for what only a header's being open to change forbids.
inline constexpr const char *kNeedsPlan = ", which only a build from a --plan can rely on";

class Index {
public:
  /// All of these must outlive it.
  Index(const TranslationUnit &unit, const UserCode &code, const SiteTable &sites, const SourceFile &source,
        const Places &places, const std::vector<Span> &skipped);

  const clang::ASTContext &context;
  const MacroLog &log;
  const SourceFile &source;
  /// Those that may run on the host.
  std::vector<const FunctionDecl *> functions;
  /// In the order of the source.
  std::vector<const CallExpr *> calls;

  /// Null at the top of a body or an initializer.
  const Stmt *parentOf(const Stmt &statement) const;
  /// The nearest that is not a parenthesis or a cast.
  const Stmt *userOf(const Stmt &statement) const;
  const FunctionDecl *functionOf(const Stmt &statement) const;
  /// The variable whose whole initializer it is, or null.
  const VarDecl *initializedBy(const Stmt &statement) const;
  /// Null for a parameter or a global.
  const Stmt *declarationOf(const VarDecl &variable) const;
  const std::vector<const clang::DeclRefExpr *> &mentionsOf(const clang::Decl &declaration) const;
  /// Nothing if it may be called from another file or through a pointer.
  std::optional<std::vector<const CallExpr *>> callersOf(const FunctionDecl &function) const;
  bool contains(const Stmt &outer, const Stmt &inner) const;
  /// Those of its own function, the innermost first.
  std::vector<const Stmt *> loopsAround(const Stmt &statement) const;
  /// Whether the variable may be reached through a pointer or a reference, other than by CUDA's allocators.
  enum class Captures : uint8_t { AreAliases, AreFollowed };
  bool isAliased(const VarDecl &variable, Captures captures = Captures::AreAliases) const;
  /// Whether it has main, and calls no function of the user's that it lacks.
  bool isWholeProgram() const { return isWholeProgram_; }
  /// False if Clang could not read the body, or may have read the device's.
  bool isAsTheHostSeesIt(const FunctionDecl &function) const;
  /// Whether it lies in a header that may be edited after the output is made.
  bool mayChange(const clang::Decl &declaration) const;
  /// Whether code that these flags leave out has the name.
  bool isInSkippedCode(const std::string &name) const { return skippedWords_.contains(name); }

  std::optional<SiteRef> siteOf(const clang::CUDAKernelCallExpr &launch) const;
  Location locate(const Stmt &statement) const;
  /// Whether text counts that all of a template's instantiations share.
  enum class Text : uint8_t { Own, Shared };
  /// Its text, if the file itself spells it, if only in a macro's argument.
  std::optional<Span> spanOf(const Stmt &statement, Text text = Text::Own) const;
  /// The text of a statement of the file, with any macro that starts or ends it and with its semicolon.
  std::optional<Span> wholeSpanOf(const Stmt &statement, Text text = Text::Own) const;
  /// The same for the statement of a block that ends with this expression.
  std::optional<Span> statementAround(const Stmt &expression) const;
  /// Where the statement, or the macro that it comes from, starts in the file.
  std::optional<size_t> startOf(const Stmt &statement, Text text = Text::Own) const;

  /// A place for declarations that is before the statement's function.
  size_t placeBefore(const Stmt &statement) const;
  size_t placeAfter(const clang::Decl &declaration) const { return textPlaces_.after(declaration); }

private:
  void add(const Stmt *statement, const Stmt *parent, const FunctionDecl *function);

  const TranslationUnit &unit_;
  const SiteTable &sites_;
  const Places &textPlaces_;
  llvm::DenseMap<const Stmt *, std::pair<const Stmt *, const FunctionDecl *>> owners_;
  llvm::DenseMap<const Stmt *, const VarDecl *> initializers_;
  llvm::DenseMap<const VarDecl *, const Stmt *> declarations_;
  std::map<const clang::Decl *, std::vector<const clang::DeclRefExpr *>> mentions_;
  std::set<std::string> skippedWords_;
  bool isWholeProgram_ = false;
};

/// The name of the function that it calls, if that comes from a system header or the compiler; otherwise empty.
llvm::StringRef libraryCallee(const CallExpr &call);
/// The definition that certainly runs, or null.
const FunctionDecl *definitionCalled(const CallExpr &call);
/// The variable that the expression is, parentheses and implicit conversions aside, or null.
const VarDecl *variableIn(const Expr &expression);
bool isLoop(const Stmt &statement);
/// Visits the statement and all inside it, until `matches` is true for one, which it returns.
const Stmt *findIn(const Stmt *statement, const std::function<bool(const Stmt &)> &matches);
/// Whether a variable declared in the block could be jumped past, or statements be run out of order.
bool hasJumps(const clang::CompoundStmt &block);
/// A variable with a destructor that the statement declares, or null.
const VarDecl *destructedIn(const Stmt &statement);
/// Whether a value of the type holds a pointer.
bool holdsPointer(clang::QualType type);

} // namespace warpsmith::frontend::host

// One attempt at lifting a kernel: an interpreter of Clang's AST whose values are IR. Every kind of node that it does
// not name is declined. Its parts are in the files of this folder, by the kind of node.
#pragma once

#include "analysis/frontend/lift/globals.h"
#include "analysis/structure/counted_loops.h"

#include "analysis/frontend/lift/opaque_code.h"
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

namespace warpsmith::frontend::lift {

class Lifter {
public:
  Lifter(clang::ASTContext &context, Lessons &lessons)
      : context_(context), lessons_(lessons), types_(context, emitter_, lessons), objects_(emitter_, types_, lessons),
        globals_(context, emitter_, types_, objects_) {}

  /// Throws Error if the kernel is declined.
  ir::Kernel kernel(const clang::FunctionDecl &function);
  /// Tidies and checks the result of an attempt whose assumptions held.
  ir::Kernel finish(ir::Kernel lifted);
  /// The source that was lifted last.
  const Location &location() const { return emitter_.location; }

private:
  /// A function that is being inlined, or the kernel.
  struct Frame {
    const clang::FunctionDecl *function = nullptr;
    Frame *caller = nullptr;
    std::map<const clang::ValueDecl *, Place> variables;
    std::optional<Place> self;
    /// Parameters that were given a function by its name.
    std::map<const clang::ValueDecl *, const clang::FunctionDecl *> functions;
    /// Whether it, or a function that called it, is a library's.
    bool isInLibrary = false;

    ir::Var returnLabel;
    ir::Var continueLabel;
    /// Null where `break` leaves a While.
    ir::Var breakLabel;

    /// The outermost block of the body, and whether a return in that very block has been lifted.
    const ir::Block *body = nullptr;
    bool finished = false;
    /// The value of the only return, or else the object that each return writes and its declarations.
    std::optional<Value> returned;
    std::optional<Place> result;
    ir::Block resultDeclarations;
  };

  struct Loop {
    const clang::Expr *condition;
    const clang::Expr *increment;
    std::function<void()> body;
    bool testsFirst = true;
  };

  Location locate(clang::SourceLocation where) const;
  bool isInSystemHeader(const clang::Decl &declaration) const;
  [[noreturn]] void declineNode(const clang::Stmt &node) const;

  // Statements.
  Value functionBody(Frame &frame);
  void statement(const clang::Stmt *stmt);
  void dispatch(const clang::Stmt &stmt);
  void declaration(const clang::Decl &declared);
  void bind(const clang::VarDecl &variable, const Value *initial, Role role);
  void ifStatement(const clang::IfStmt &stmt);
  void returnStatement(const clang::ReturnStmt &stmt);
  void switchStatement(const clang::SwitchStmt &stmt);
  void doStatement(const clang::DoStmt &stmt);
  void attributedStatement(const clang::AttributedStmt &stmt);
  void loop(const Loop &parts);
  ir::Block breakable(const ir::Var &breakLabel, const ir::Var &continueLabel, const std::function<void()> &lift);

  // Expressions.
  Value value(const clang::Expr *expr);
  Value prvalue(const clang::Expr &expr);
  Place place(const clang::Expr *expr);
  ir::Expr scalar(const clang::Expr *expr);
  Place pointer(const clang::Expr *expr) { return objects_.target(value(expr).at(0)); }
  /// The value that initialises something of this type: for a reference, an address.
  Value initializer(const clang::Expr *expr, clang::QualType type);
  void discard(const clang::Expr *expr);
  const clang::Expr *unwrap(const clang::Expr *expr);
  Value constantValue(const clang::Expr &expr);
  Place variable(const clang::DeclRefExpr &reference);
  Place field(const Place &object, const clang::FieldDecl &declared);
  Place memberAccess(const clang::MemberExpr &access);
  Place subscript(const clang::ArraySubscriptExpr &access);
  Value conversion(const clang::CastExpr &cast);
  Place convertedPlace(const clang::CastExpr &cast, const Place &operand);
  Value initializerList(clang::QualType type, llvm::ArrayRef<clang::Expr *> initializers, const clang::Expr *filler);
  Value packedInitializer(const clang::InitListExpr &list);
  Value stringValue(const clang::StringLiteral &text, clang::QualType type);
  /// The value's bytes as another type.
  Value repacked(const Value &value, clang::QualType from, clang::QualType to);
  Value closure(const clang::LambdaExpr &lambda);

  // Operators.
  /// What an assignment or an increment changed, and the values that it held after and before.
  struct Update {
    Place place;
    Value after;
    Value before;
  };
  Value unaryOperator(const clang::UnaryOperator &op);
  Value binaryOperator(const clang::BinaryOperator &op);
  Value pointerOperator(const clang::BinaryOperator &op, const Leaf &left, const Leaf &right);
  ir::Expr logicalOperator(const clang::BinaryOperator &op);
  Value conditionalValue(const clang::ConditionalOperator &op);
  Place conditionalPlace(const clang::ConditionalOperator &op);
  Leaf chooseLeaf(const ir::Expr &condition, const Leaf &ifTrue, const Leaf &ifFalse, clang::QualType type);
  /// Carries out `expr` if it is an assignment or an increment. Without `isUsed` the result must be ignored.
  std::optional<Update> update(const clang::Expr &expr, bool isUsed);
  Update assignment(const clang::Expr *target, const clang::Expr *source, const clang::CompoundAssignOperator *compound,
                    bool isUsed);
  Update increment(const clang::UnaryOperator &op, bool isUsed);

  // Calls.
  /// Null unless it is the same function on every run.
  const clang::FunctionDecl *namedFunction(const clang::Expr *expr) const;
  Value call(const clang::CallExpr &expr);
  Value construct(const clang::CXXConstructExpr &expr, clang::QualType type);
  std::optional<Value> libraryCall(const clang::CallExpr &expr, const clang::FunctionDecl &callee);
  std::optional<Value> copyBytes(const clang::CallExpr &expr);
  std::optional<Value> fillBytes(const clang::CallExpr &expr);
  /// What `bytes` bytes at the pointer are, going by the type that it had before it became a `void *`.
  clang::QualType copiedType(const clang::Expr &pointer, const Place &place, int64_t bytes);
  Value sineAndCosine(const clang::CallExpr &expr, const char *sine, const char *cosine);
  std::optional<Value> standardExtreme(const clang::CallExpr &expr);
  std::optional<Value> builtinCall(const clang::CallExpr &expr, const std::string &name);
  /// Returns the old value.
  ir::Expr emitAtomic(const std::string &name, const Place &place, std::vector<ir::Expr> operands);
  std::optional<Value> effect(const clang::CallExpr &expr, const std::string &name, ir::EffectKind kind);
  std::vector<Value> arguments(const clang::FunctionDecl &callee, llvm::ArrayRef<const clang::Expr *> expressions,
                               const clang::Expr *object, bool rightToLeft);
  Value inlineCall(const clang::FunctionDecl &callee, const std::vector<Value> &values, std::optional<Place> self);
  Value enter(const clang::FunctionDecl &definition, const std::vector<Value> &values, std::optional<Place> self);
  void bindCaptures(const clang::CXXRecordDecl &closureType);
  void initializeMembers(const clang::CXXConstructorDecl &constructor);

  // What is not modelled, and is printed as it was written.
  void assembly(const clang::GCCAsmStmt &stmt);
  /// Nothing if generated code could not spell the call.
  std::optional<Value> opaqueCall(const clang::CallExpr &expr, const std::string &name, Reach reach);
  /// Inlines a function of CUDA's if it consists of what the IR knows, and otherwise calls it by its name.
  Value inlineOrCall(const clang::CallExpr &expr, const clang::FunctionDecl &callee);
  /// Returns the values of the outputs.
  std::vector<ir::Expr> emitOpaque(const OpaqueCode &code, Reach reach);

  clang::ASTContext &context_;
  const Lessons &lessons_;
  Emitter emitter_;
  Types types_;
  Objects objects_;
  Globals globals_;
  Frame *frame_ = nullptr;
  structure::UnrollingHints unrolling_;
  int nesting_ = 0;
  int inlinedCalls_ = 0;
  /// Set while a function is inlined that could as well be called by its name.
  bool prefersCall_ = false;
  bool followsUnknownPointers_ = false, hasUsedAddresses_ = false, dependsOnTarget_ = false, makesPromises_ = false;
};

} // namespace warpsmith::frontend::lift

#include "analysis/frontend/host/platform_calls.h"

#include <clang/Basic/Builtins.h>

namespace warpsmith::frontend::host {
namespace {

/// The name without what marks its form for a default stream of each thread.
llvm::StringRef runtimeName(const CallExpr &call) {
  llvm::StringRef name = libraryCallee(call);
  if (!name.consume_back("_ptds")) name.consume_back("_ptsz");
  return name;
}

/// Whether it is a chain of `<<` that starts at std::cout or its kin, and takes nothing that brings its own code.
bool printsToConsole(const Expr &expression) {
  if (const VarDecl *stream = variableIn(expression))
    return stream->isInStdNamespace() && llvm::is_contained({"cout", "cerr", "clog"}, stream->getName());
  const auto *call = dyn_cast<clang::CXXOperatorCallExpr>(expression.IgnoreImplicit()->IgnoreParens());
  const FunctionDecl *callee = call && call->getOperator() == clang::OO_LessLess ? call->getDirectCallee() : nullptr;
  if (!callee || !callee->getDeclContext()->getEnclosingNamespaceContext()->isStdNamespace()) return false;
  const Expr &item = *call->getArg(1);
  const clang::CXXRecordDecl *record = item.getType()->getAsCXXRecordDecl();
  const auto *manipulator = dyn_cast<clang::DeclRefExpr>(item.IgnoreParenImpCasts());
  const bool isPlain =
      item.getType()->isFunctionPointerType()
          ? manipulator && manipulator->getDecl()->isInStdNamespace()
          : !record || (record->isInStdNamespace() && record->getIdentifier() &&
                        (record->getName().starts_with("_Set") || record->getName().starts_with("basic_string")));
  return isPlain && callee->getASTContext().getSourceManager().isInSystemHeader(callee->getLocation()) &&
         printsToConsole(*call->getArg(0));
}

} // namespace

std::optional<Effect> runtimeEffectOf(const CallExpr &call) {
  static const std::map<llvm::StringRef, Effect> kEffects{
      {"cudaDeviceSynchronize", Effect::Wait},     {"cudaThreadSynchronize", Effect::Wait},
      {"cudaStreamSynchronize", Effect::Wait},     {"cudaMemset", Effect::Fill},
      {"cudaMemsetAsync", Effect::Fill},           {"cudaMemcpy", Effect::Copy},
      {"cudaMemcpyAsync", Effect::CopiesOnStream}, {"cudaGetLastError", Effect::ReadsStatus},
      {"cudaPeekAtLastError", Effect::ReadsStatus}};
  const auto found = kEffects.find(runtimeName(call));
  return found == kEffects.end() ? std::nullopt : std::optional(found->second);
}

bool movesOnDevice(const CallExpr &call) {
  const std::optional<Effect> effect = runtimeEffectOf(call);
  if (effect != Effect::Copy && effect != Effect::CopiesOnStream) return effect == Effect::Fill;
  const auto *kind = dyn_cast<clang::DeclRefExpr>(call.getArg(3)->IgnoreParenImpCasts());
  return kind && isa<clang::EnumConstantDecl>(kind->getDecl()) &&
         kind->getDecl()->getName() == "cudaMemcpyDeviceToDevice";
}

bool onlyUsesArguments(const CallExpr &call) {
  const FunctionDecl *callee = call.getDirectCallee();
  if (!callee) return false;
  if (llvm::is_contained({"cudaGetErrorString", "cudaGetErrorName", "printf", "fprintf", "puts", "fputs", "putchar",
                          "fflush", "__builtin_expect"},
                         libraryCallee(call)))
    return true;
  // Clang's own min and max for the host, and its device functions for mathematics, have no bodies worth reading.
  const bool takesNumbers = llvm::all_of(
      callee->parameters(), [](const clang::ParmVarDecl *one) { return one->getType()->isArithmeticType(); });
  const clang::Builtin::Context &builtins = callee->getASTContext().BuiltinInfo;
  const unsigned builtin = callee->getIdentifier() ? callee->getIdentifier()->getBuiltinID() : 0;
  const bool computes =
      builtin != 0 && (builtins.isConst(builtin) || builtins.isConstWithoutErrnoAndExceptions(builtin) ||
                       builtins.isConstWithoutExceptions(builtin));
  if (takesNumbers && !libraryCallee(call).empty() &&
      (computes || llvm::is_contained({"min", "max"}, libraryCallee(call))))
    return true;
  return printsToConsole(call);
}

bool startsCuda(const CallExpr &call) {
  const llvm::StringRef name = runtimeName(call);
  return isa<clang::CUDAKernelCallExpr>(call) ||
         llvm::any_of(std::array{"cudaMalloc", "cudaHostAlloc", "cudaFree", "cudaMemcpy", "cudaMemset",
                                 "cudaStreamCreate", "cudaEventCreate", "cudaDeviceSynchronize"},
                      [&](const char *stem) { return name.starts_with(stem); });
}

bool looksIntoGraphs(llvm::StringRef name) {
  return name.starts_with("cu") && (name.contains("GetCaptureInfo") ||
                                    (name.contains("Graph") && (name.contains("Node") || name.contains("Edges") ||
                                                                name.contains("Update") || name.contains("Dot"))));
}

const Expr *streamOf(const CallExpr &call) {
  const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&call);
  const CallExpr &given = launch ? *launch->getConfig() : call;
  if (!launch &&
      !llvm::is_contained({"cudaStreamSynchronize", "cudaMemsetAsync", "cudaMemcpyAsync"}, runtimeName(call)))
    return nullptr;
  const Expr *stream = given.getArg(given.getNumArgs() - 1);
  const bool isDefault =
      isa<clang::CXXDefaultArgExpr, clang::IntegerLiteral, clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr>(
          stream->IgnoreParenImpCasts());
  return isDefault ? nullptr : stream;
}

} // namespace warpsmith::frontend::host

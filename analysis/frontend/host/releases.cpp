#include "analysis/frontend/host/releases.h"

#include "analysis/frontend/host/platform_calls.h"

namespace warpsmith::frontend::host {
namespace {

const CallExpr *callOf(const Node &node) {
  return node.kind == Node::Kind::Action ? dyn_cast_or_null<CallExpr>(node.source) : nullptr;
}

bool waitsForDevice(const Node &node) {
  const CallExpr *call = callOf(node);
  if (!call) return false;
  if (node.is(Effect::Wait)) return call->getNumArgs() == 0;
  // Programs free a null pointer to start CUDA, and that does not wait.
  return libraryCallee(*call) == "cudaFree" &&
         !isa<clang::IntegerLiteral, clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr>(
             call->getArg(0)->IgnoreParenCasts());
}

bool alwaysWaits(const Node &node) {
  if (node.kind == Node::Kind::Action) return waitsForDevice(node);
  const bool runsWhole = node.kind == Node::Kind::Block || (node.kind == Node::Kind::Loop && !node.repeats);
  return runsWhole ? llvm::any_of(node.parts, alwaysWaits) : alwaysWaits(node.parts.front());
}

bool maySkipOrAddWork(const Node &node) {
  return node.is(Effect::Breaks) || node.is(Effect::Continues) ||
         (callOf(node) && startsCuda(*callOf(node)) && !waitsForDevice(node));
}

bool needsItFreed(const Node &node) {
  const llvm::StringRef name = callOf(node) ? libraryCallee(*callOf(node)) : "";
  return name.starts_with("cu") && llvm::any_of(std::array{"alloc", "MemGetInfo", "SetDevice", "Reset", "ThreadExit"},
                                                [&](const char *word) { return name.contains_insensitive(word); });
}

} // namespace

const Stmt *releaseAfter(const Index &index, const Stmt &loop, const clang::CompoundStmt &block) {
  for (const Stmt *later : llvm::make_range(llvm::find(block.body(), &loop) + 1, block.body_end())) {
    const Node node = lower(index, *later);
    if (node.find(needsItFreed)) return nullptr;
    if (!isa<clang::ReturnStmt>(later) && alwaysWaits(node) && !node.find(maySkipOrAddWork)) return later;
  }
  const FunctionDecl &function = *index.functionOf(loop);
  return function.isMain() && function.getBody() == &block ? &block : nullptr;
}

} // namespace warpsmith::frontend::host

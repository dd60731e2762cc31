#include "analysis/frontend/host/copy_loops.h"

#include "analysis/frontend/host/bystanders.h"
#include "analysis/frontend/host/copies.h"
#include "analysis/frontend/host/pointers.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend::host {
namespace {

/// Whether the only pinned memory of the program is what warpsmith pins, which reaches no kernel.
bool pinsNothing(const Index &index) {
  const auto pins = [](const CallExpr *call) {
    return llvm::is_contained({"cudaMallocHost", "cudaHostAlloc", "cudaHostRegister"}, libraryCallee(*call));
  };
  return llvm::any_of(index.functions, [](const FunctionDecl *function) { return function->isMain(); }) &&
         llvm::none_of(index.calls, pins);
}

class LoopReader {
public:
  LoopReader(const Index &index, const Stmt &loop)
      : index_(index), loop_(loop), result_{.location = index.locate(loop)} {}

  CopyLoop read() {
    Bystanders bystanders(index_, [this](const CallExpr &call) { return takes(call); });
    bystanders.hasWaited = true;
    if (const std::optional<Reason> obstacle = bystanders.obstacleIn(loop_)) refuse(obstacle->text, obstacle->location);
    findIn(&loop_, [&](const Stmt &part) {
      const VarDecl *variable = isa<clang::DeclRefExpr>(part) ? variableIn(llvm::cast<Expr>(part)) : nullptr;
      if (variable && mayBeCopied(*variable))
        refuse("'" + variable->getNameAsString() + "' may be what is copied", index_.locate(part));
      return false;
    });
    const std::optional<Span> span = index_.spanOf(loop_);
    const auto *block = dyn_cast_or_null<clang::CompoundStmt>(index_.parentOf(loop_));
    if (!span || loop_.getBeginLoc().isMacroID() || index_.source.text.at(span->end - 1) != '}' || !block ||
        hasJumps(*block))
      refuse("there is no place for a variable before the loop", result_.location);
    result_.statement = span.value_or(Span());
    result_.helpersAt = index_.placeBefore(loop_);
    return result_;
  }

private:
  void refuse(const std::string &why, const Location &where) {
    if (!result_.obstacle) result_.obstacle = Reason{why, where};
  }

  /// The elements of arrays and vectors are left out, since the loop may not touch any.
  bool mayBeCopied(const VarDecl &variable) const {
    const clang::QualType type = variable.getType();
    const bool isLibrarys = index_.context.getSourceManager().isInSystemHeader(variable.getLocation());
    return !isLibrarys && !type->isArrayType() && type.isTriviallyCopyableType(index_.context) &&
           index_.isAliased(variable);
  }

  bool isDefaultStream(const Expr &stream) const {
    const auto *defaulted = dyn_cast<clang::CXXDefaultArgExpr>(&stream);
    return defaulted ||
           isa<clang::IntegerLiteral, clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr>(stream.IgnoreParenImpCasts());
  }

  void takeLaunch(const clang::CUDAKernelCallExpr &launch) {
    const Location where = index_.locate(launch);
    const std::optional<SiteRef> site = index_.siteOf(launch);
    if (!site || !std::holds_alternative<ir::Kernel>(index_.source.kernels[site->kernel].lifted))
      return refuse("it is not known what this kernel does", where);

    if (!isDefaultStream(*launch.getConfig()->getArg(3))) refuse("this launch has a stream of its own", where);
    for (const Expr *argument : launch.arguments()) {
      if (!holdsPointer(argument->getType()) || pinsNothing(index_)) continue;
      const Origins origins = originsOf(index_, *argument);
      if (origins.unknown ||
          llvm::any_of(origins.known, [](const Origin &origin) { return origin.kind != Origin::Kind::Device; }))
        refuse("this kernel may be given the host's memory", index_.locate(*argument));
    }
  }

  bool takes(const CallExpr &call) {
    if (const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&call)) {
      takeLaunch(*launch);
      return true;
    }
    const llvm::StringRef name = libraryCallee(call);
    const std::optional<Span> span = index_.spanOf(*call.getCallee());
    std::vector<Span> *list = hostSideOf(call)                  ? &result_.copies
                              : name == "cudaDeviceSynchronize" ? &result_.waits
                                                                : nullptr;
    if (list && span && llvm::none_of(*list, [&](const Span &known) { return known.begin == span->begin; }))
      list->push_back(*span);
    const auto *element = dyn_cast<clang::CXXOperatorCallExpr>(&call);
    const auto *address = dyn_cast_or_null<clang::UnaryOperator>(index_.userOf(call));
    if (element && address && address->getOpcode() == clang::UO_AddrOf) return !originsOf(index_, *address).unknown;
    return (list && span) || name == "cudaMemset";
  }

  const Index &index_;
  const Stmt &loop_;
  CopyLoop result_;
};

} // namespace

std::vector<CopyLoop> findCopyLoops(const Index &index) {
  std::vector<const Stmt *> loops;
  for (const CallExpr *copy : index.calls) {
    const std::vector<const Stmt *> around = hostSideOf(*copy) ? index.loopsAround(*copy) : std::vector<const Stmt *>();
    const auto launches = [](const Stmt *loop) {
      return findIn(loop, [](const Stmt &one) { return isa<clang::CUDAKernelCallExpr>(one); });
    };
    const auto innermost = llvm::find_if(around, launches);
    if (innermost != around.end() && !llvm::is_contained(loops, *innermost)) loops.push_back(*innermost);
  }
  std::vector<CopyLoop> found;
  for (const Stmt *loop : loops)
    if (llvm::none_of(loops, [&](const Stmt *inner) { return inner != loop && index.contains(*loop, *inner); }))
      found.push_back(LoopReader(index, *loop).read());
  return found;
}

} // namespace warpsmith::frontend::host

#include "analysis/frontend/lift/lift.h"

#include "analysis/frontend/lift/half_calls.h"
#include "analysis/frontend/lift/lifter.h"
#include "analysis/structure/assertions.h"
#include "analysis/structure/limits.h"
#include "analysis/structure/stored_addresses.h"
#include "analysis/structure/tidy.h"
#include "analysis/structure/unset_locals.h"
#include "analysis/structure/verify.h"
#include "support/text.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend {
namespace lift {

Location Lifter::locate(clang::SourceLocation where) const {
  const clang::SourceManager &sources = context_.getSourceManager();
  where = sources.getExpansionLoc(where);
  // Inside a library function, the user's call is the place to point at.
  if (where.isInvalid() || (frame_ && frame_->caller && sources.isInSystemHeader(where))) return emitter_.location;
  const clang::PresumedLoc presumed = sources.getPresumedLoc(where);
  return {presumed.getFilename(), presumed.getLine(), presumed.getColumn()};
}

bool Lifter::isInSystemHeader(const clang::Decl &declaration) const {
  return context_.getSourceManager().isInSystemHeader(declaration.getLocation());
}

void Lifter::declineNode(const clang::Stmt &node) const {
  if (isa<clang::RecoveryExpr>(node)) emitter_.decline("uses an expression that Clang cannot parse");
  if (isa<clang::GotoStmt, clang::IndirectGotoStmt, clang::LabelStmt>(node)) emitter_.decline("uses goto");
  if (isa<clang::CXXNewExpr, clang::CXXDeleteExpr>(node)) emitter_.decline("allocates memory");
  if (isa<clang::CXXBindTemporaryExpr>(node)) emitter_.decline("uses an object with a destructor");
  if (isa<clang::SwitchCase>(node)) emitter_.decline("has a case label inside another statement");
  emitter_.decline(concat("uses a construct that is not modelled (", node.getStmtClassName(), ")"));
}

ir::Kernel Lifter::kernel(const clang::FunctionDecl &function) {
  emitter_.location = locate(types_.kernelLocation = function.getLocation());
  ir::Kernel result{.name = function.getNameAsString(), .location = emitter_.location};
  if (!function.getBody() || function.isDependentContext()) emitter_.decline("has no definition in this file");
  if (function.hasAttr<clang::CUDAClusterDimsAttr>()) emitter_.decline("runs in clusters");
  if (const auto *bounds = function.getAttr<clang::CUDALaunchBoundsAttr>())
    if (const auto threads = bounds->getMaxThreads()->getIntegerConstantExpr(context_))
      result.maxThreadsPerBlock = static_cast<int>(threads->getExtValue());

  Frame frame{.function = &function};
  frame_ = &frame;
  result.body = emitter_.capture([&] {
    for (const clang::ParmVarDecl *parameter : function.parameters()) {
      if (parameter->getName().empty()) continue;
      emitter_.location = locate(parameter->getLocation());

      const Value argument = globals_.argument(*parameter, result.parameters);
      bind(*parameter, &argument, Role::Argument);
    }
    functionBody(frame);
  });
  frame_ = nullptr;
  result.followsUnknownPointers = followsUnknownPointers_ || objects_.hasReadPointers;
  result.dependsOnTarget = dependsOnTarget_;
  result.makesPromises = makesPromises_;
  return result;
}

ir::Kernel Lifter::finish(ir::Kernel lifted) {
  structure::tidy(lifted.body, emitter_.temporaries);
  if (const std::optional<Reason> excess = structure::findExcess(lifted)) throw Error(excess->text, excess->location);
  if (const std::optional<Location> store = structure::findStoredLocalAddress(lifted))
    throw Error("the kernel keeps a pointer to a shared or local array in shared or global memory", *store);
  structure::takeAssertions(lifted);
  if (!lifted.assertions.empty()) structure::tidy(lifted.body, emitter_.temporaries);
  if (const std::optional<Location> product = roundHalfProducts(lifted.body))
    throw Error("the kernel multiplies halves and adds them with saturation, which compilers may or may not fuse",
                *product);
  structure::recognizeCountedLoops(lifted.body, unrolling_, emitter_.temporaries);
  structure::tidy(lifted.body, emitter_.temporaries);
  if (const std::optional<Reason> use = structure::findUnsetUse(lifted.body)) throw Error(use->text, use->location);
  if (const std::optional<Reason> flaw = structure::findFlaw(lifted))
    throw Error("the kernel has no valid IR: " + flaw->text, flaw->location);
  return lifted;
}

} // namespace lift

std::variant<ir::Kernel, Reason> liftKernel(const clang::FunctionDecl &kernel, clang::ASTContext &context) {
  const clang::FunctionDecl *definition = kernel.getDefinition();
  // Lessons only accumulate and there are finitely many, so this ends; most kernels take two attempts.
  for (lift::Lessons lessons;;) {
    const lift::Lessons assumed = lessons;
    lift::Lifter lifter(context, lessons);
    try {
      ir::Kernel lifted = lifter.kernel(definition ? *definition : kernel);
      if (lessons == assumed) return lifter.finish(std::move(lifted));
    } catch (const Error &declined) {
      if (lessons == assumed) return Reason{declined.what(), declined.location};
    } catch (const std::logic_error &flaw) {
      if (lessons == assumed) return Reason{concat("the kernel has no valid IR: ", flaw.what()), lifter.location()};
    }
  }
}

} // namespace warpsmith::frontend

// The objects that outlive a thread: the kernel's arguments, shared and device variables, and constants.
#pragma once

#include "analysis/frontend/lift/objects.h"
#include <clang/AST/Attr.h>

namespace warpsmith::frontend::lift {

class Globals {
public:
  Globals(clang::ASTContext &context, Emitter &emitter, const Types &types, Objects &objects)
      : context_(context), emitter_(emitter), types_(types), objects_(objects) {}

  /// The value of a kernel's argument. Its Parameters and Buffers are appended to `parameters`.
  Value argument(const clang::ParmVarDecl &declaration, std::vector<ir::Var> &parameters);

  /// A variable with static storage, or a constant of an enclosing function.
  Place variable(const clang::VarDecl &declaration);

  /// Also if a repair has given it another attribute; see repairs.h.
  static bool isShared(const clang::VarDecl &declaration) {
    return declaration.hasAttr<clang::CUDASharedAttr>() || declaration.hasAttr<clang::NoDebugAttr>();
  }

private:
  void splitArgument(const ir::Variable &part, const std::string &root, clang::QualType type,
                     std::vector<ir::Var> &leaves) const;
  Place create(const clang::VarDecl &declaration);
  ir::Variable describe(const clang::VarDecl &declaration, ir::Storage storage) const;
  int alignmentOf(clang::QualType type) const;

  clang::ASTContext &context_;
  Emitter &emitter_;
  const Types &types_;
  Objects &objects_;
  std::map<const clang::VarDecl *, Place> known_;
  std::optional<Place> dynamicShared_;
};

} // namespace warpsmith::frontend::lift

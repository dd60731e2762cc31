#include "analysis/frontend/lift/globals.h"

#include "support/text.h"

#include "analysis/frontend/lift/shapes.h"
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/Mangle.h>

namespace warpsmith::frontend::lift {

using clang::QualType;
using ir::Storage;

namespace {

/// Names a leaf of the argument `root` that has no accessible name, such as a private member or a capture.
std::string sourceByOffset(const ir::Variable &leaf, const std::string &root) {
  return concat("(*reinterpret_cast<", ir::spelling(leaf.type), leaf.storage == Storage::Buffer ? " *" : " ",
                "const *>(reinterpret_cast<const char *>(&", root, ") + ", leaf.byteOffset, "))");
}

} // namespace

int Globals::alignmentOf(QualType type) const {
  if (type->isIncompleteType() || type->isFunctionType()) return 1;
  return static_cast<int>(context_.getTypeAlignInChars(type).getQuantity());
}

void Globals::splitArgument(const ir::Variable &part, const std::string &root, QualType type,
                            std::vector<ir::Var> &leaves) const {
  const auto descend = [&](const std::string &name, const std::string &path, int64_t offset, QualType inner) {
    ir::Variable child = part;
    if (!name.empty() && !name.starts_with("__")) child.name += "_" + llvm::StringRef(name).trim('_').str();
    child.source = part.source.empty() || path.empty() ? "" : part.source + path;
    child.path += path;
    child.byteOffset += static_cast<int>(offset);
    splitArgument(child, root, inner, leaves);
  };
  if (types_.isPacked(type)) return descend("", "", 0, types_.wordsOf(type));
  if (const auto *array = types_.asArray(type)) {
    const QualType element = array->getElementType();
    for (int64_t i = 0; i < array->getSExtSize(); ++i)
      descend(concat(i), concat("[", i, "]"), i * types_.sizeOf(element), element);
    return;
  }
  if (type->isRecordType()) {
    for (const Field &field : types_.fieldsOf(type)) {
      const std::string name = field.declaration->getNameAsString();
      descend(name, field.isPublic ? "." + name : "", field.byteOffset, field.declaration->getType());
    }
    return;
  }
  ir::Variable leaf = part;
  leaf.storage = type->isPointerType() ? Storage::Buffer : Storage::Parameter;
  if (leaf.storage == Storage::Buffer) {
    leaf.type = types_.elementOf(type->getPointeeType());
    leaf.alignment = alignmentOf(type->getPointeeType());
    leaf.shape = shapeOf(type->getPointeeType(), context_, types_);
    // nvcc takes no notice of __restrict__ on a member.
    leaf.isRestrict = type.isRestrictQualified() && leaf.source == root;
  } else {
    leaf.type = types_.scalar(type);
  }
  if (leaf.source.empty()) leaf.source = sourceByOffset(leaf, root);
  leaves.push_back(ir::makeVariable(std::move(leaf)));
}

Value Globals::argument(const clang::ParmVarDecl &declaration, std::vector<ir::Var> &parameters) {
  const std::string name = declaration.getNameAsString();
  std::vector<ir::Var> leaves;
  ir::Variable whole{.name = name, .source = name, .argument = static_cast<int>(declaration.getFunctionScopeIndex())};
  if (declaration.getType()->isRecordType())
    whole.whole = std::make_shared<const ir::Whole>(ir::Whole{name, shapeOf(declaration.getType(), context_, types_)});
  splitArgument(whole, name, declaration.getType(), leaves);
  Value value;
  for (const ir::Var &leaf : leaves) {
    value.push_back(ir::isMemory(leaf) ? Leaf{.pointer = objects_.memory(leaf)} : Leaf{ir::ref(leaf)});
    parameters.push_back(leaf);
  }
  return value;
}

Place Globals::variable(const clang::VarDecl &declaration) {
  const clang::VarDecl *key = declaration.getCanonicalDecl();
  if (!known_.contains(key)) {
    const clang::VarDecl *definition = declaration.getDefinition();
    known_[key] = create(definition ? *definition : declaration);
  }
  return known_.at(key);
}

ir::Variable Globals::describe(const clang::VarDecl &declaration, Storage storage) const {
  const QualType type = declaration.getType();
  ir::Variable variable{.name = declaration.getNameAsString(), .type = types_.elementOf(type), .storage = storage};
  variable.count = type->isIncompleteType() ? 0 : types_.sizeOf(type) / ir::sizeOf(variable.type);
  variable.alignment = static_cast<int>(context_.getDeclAlign(&declaration, true).getQuantity());
  variable.shape = storage == Storage::Shared ? localShapeOf(type, types_) : shapeOf(type, context_, types_);
  if (storage == Storage::Shared) {
    variable.source = variable.name;
    return variable;
  }
  if (declaration.isStaticLocal() || variable.count == 0)
    emitter_.decline(concat("uses `", variable.name, "`, which other kernels cannot refer to"));
  clang::PrintingPolicy policy = context_.getPrintingPolicy();
  policy.SuppressUnwrittenScope = true;
  variable.source = "::";
  llvm::raw_string_ostream source(variable.source);
  declaration.getNameForDiagnostic(source, policy, true);
  variable.symbol = clang::ASTNameGenerator(context_).getName(&declaration);
  return variable;
}

Place Globals::create(const clang::VarDecl &declaration) {
  const QualType type = declaration.getType();
  const std::string name = declaration.getNameAsString();
  if (type->isReferenceType()) emitter_.decline(concat("uses the global reference `", name, "`"));
  if (isShared(declaration)) {
    if (!declaration.hasExternalStorage())
      return objects_.memory(ir::makeVariable(describe(declaration, Storage::Shared)), &declaration);
    if (!dynamicShared_) {
      ir::Variable dynamic = describe(declaration, Storage::Shared);
      dynamic.count = 0;
      dynamic.shape = nullptr;
      // All that are declared so are one object.
      dynamicShared_ = objects_.memory(ir::makeVariable(std::move(dynamic)), &context_);
    }
    return *dynamicShared_;
  }

  // threadIdx and its kin are objects without data.
  if (const auto *record = type->getAsCXXRecordDecl(); record && record->hasDefinition() && record->isEmpty())
    return objects_.create({&declaration, name, Role::Constant}, type, nullptr);
  const clang::Expr *initializer = declaration.getInit();
  if (type.isConstQualified() && initializer && !initializer->isValueDependent()) {
    const bool holdsAddresses =
        context_.getBaseElementType(type)->isPointerType() &&
        (declaration.hasAttr<clang::CUDADeviceAttr>() || declaration.hasAttr<clang::CUDAConstantAttr>()) &&
        !initializer->isNullPointerConstant(context_, clang::Expr::NPC_ValueDependentIsNotNull);
    if (const clang::APValue *known = holdsAddresses ? nullptr : declaration.evaluateValue()) {
      const Value value = types_.fromConstant(*known, type);
      return objects_.create({&declaration, name, Role::Constant}, type, &value);
    }
  }
  if (declaration.hasAttr<clang::CUDAConstantAttr>())
    return objects_.memory(ir::makeVariable(describe(declaration, Storage::Constant)));
  if (declaration.hasAttr<clang::CUDADeviceAttr>())
    return objects_.memory(ir::makeVariable(describe(declaration, Storage::Device)));
  emitter_.decline(concat("uses `", name, "`, which is neither a constant nor a __device__ variable"));
}

} // namespace warpsmith::frontend::lift

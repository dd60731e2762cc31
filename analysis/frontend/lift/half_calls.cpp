#include "analysis/frontend/lift/half_calls.h"

#include "analysis/ir/walk.h"
#include "analysis/structure/arithmetic.h"

#include <clang/AST/Decl.h>

namespace warpsmith::frontend::lift {
namespace {

bool callsOnHalves(const ir::Expr &node, std::string_view function) {
  const std::optional<ir::HalfCall> call = ir::asHalfCall(node);
  return call && call->function.starts_with(function) && !call->function.ends_with("_rn");
}

} // namespace

std::optional<ir::Type> halfFormatOf(const clang::FunctionDecl &function, const Types &types) {
  std::vector<clang::QualType> signature{function.getReturnType()};
  for (const clang::ParmVarDecl *parameter : function.parameters()) signature.push_back(parameter->getType());
  const llvm::StringRef name = function.getName();
  std::optional<ir::Type> found;
  for (const clang::QualType type : signature) {
    if (type->isRecordType()) {
      const std::optional<ir::Type> format = Types::asNarrowFloat(type);
      if (!format || ir::traitsOf(*format).bits != 16 || found.value_or(*format) != format) return std::nullopt;
      found = format;
    } else if (const auto scalar = types.asScalar(type);
               !scalar || (scalar == ir::Type::U16 && !name.contains("_as_"))) {
      return std::nullopt;
    }
  }
  const bool isFusable =
      llvm::is_contained({"__hadd2", "__hsub2", "__hmul2", "__hneg2", "__hadd2_sat", "__hsub2_sat"}, name);
  // The headers' own helpers are not there under every compiler.
  return name.starts_with("__internal") || (found && ir::traitsOf(*found).lanes > 1 && !isFusable) ? std::nullopt
                                                                                                   : found;
}

ir::Expr callOnHalves(ir::Type format, const std::string &name, std::vector<ir::Expr> arguments, ir::Type result) {
  if (name.find("_as_") != std::string::npos) return structure::convert(result, arguments.at(0));
  std::string function = name;
  if (ir::traitsOf(format).lanes > 1) std::erase(function, '2');
  return ir::halfCall(format, result, function, std::move(arguments));
}

std::optional<Location> roundHalfProducts(ir::Block &body) {
  const auto calls = [&](std::string_view function) {
    return ir::anyNode(body, [&](const ir::Expr &node) { return callsOnHalves(node, function); });
  };
  std::optional<Location> product;
  ir::forEachStmt(body, [&](const ir::Stmt &stmt) {
    for (const ir::Expr &expr : ir::expressionsOf(stmt))
      if (!product && ir::anyNode(expr, [](const ir::Expr &node) { return callsOnHalves(node, "__hmul"); }))
        product = stmt.location;
  });
  if (calls("__hadd_sat") || calls("__hsub_sat")) return product;
  if (calls("__hadd") || calls("__hsub")) return std::nullopt;
  ir::transform(body, [](const ir::Expr &node) {
    const std::optional<ir::HalfCall> call = ir::asHalfCall(node);
    return call && call->function == "__hmul" ? ir::halfCall(call->format, node->type, "__hmul_rn", node->operands)
                                              : node;
  });
  return std::nullopt;
}

} // namespace warpsmith::frontend::lift

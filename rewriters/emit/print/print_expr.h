// Expressions as C++, with only the brackets and casts that their meaning needs.
#pragma once

#include "rewriters/emit/print/names.h"

namespace warpsmith::rewrite {

class ExprPrinter {
public:
  /// A launcher has its own names for the block and the grid.
  ExprPrinter(const Names &names, std::string blockName = "blockDim", std::string gridName = "gridDim")
      : names_(names), blockName_(std::move(blockName)), gridName_(std::move(gridName)) {}

  std::string print(const ir::Expr &expr) const { return text(expr).text; }
  /// For a place where C++ converts to the expression's type by itself.
  std::string printConverted(const ir::Expr &expr) const;
  /// The address that a Load reads.
  std::string printAddress(const ir::Expr &load) const;

  /// Memory that the kernel only reads, whose casts keep the const.
  ir::VarSet constant;
  std::string helperNamespace;

private:
  struct Text {
    std::string text;
    int precedence;

    std::string within(int outer) const { return precedence < outer ? "(" + text + ")" : text; }
  };

  Text text(const ir::Expr &expr) const;
  Text binaryText(const ir::Expr &expr) const;
  Text loadText(const ir::Expr &load) const;
  Text callText(const std::string &name, const std::vector<ir::Expr> &arguments) const;
  Text functionText(const ir::Expr &call) const;
  std::string baseOf(const ir::Var &memory) const;
  std::string pointerTo(ir::Type type, const ir::Var &memory) const;

  const Names &names_;
  std::string blockName_;
  std::string gridName_;
};

/// A literal that gives back exactly this value.
std::string literal(ir::Scalar value);

} // namespace warpsmith::rewrite

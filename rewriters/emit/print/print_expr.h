// Expressions as C++, with only the brackets and casts that their meaning needs.
#pragma once

#include "rewriters/emit/print/names.h"

namespace warpsmith::rewrite {

enum Precedence : uint8_t { kChoice, kOr, kAnd, kBits, kComparison, kShift, kSum, kProduct, kPrefix, kPrimary };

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

  /// The statement that gives a variable or a place the value.
  std::string printAssignment(const ir::Expr &place, const ir::Expr &value) const;
  /// Fills in the placeholders of a Node::code.
  std::string printCode(std::string_view code, const std::vector<ir::Expr> &operands) const;

  /// Memory that is declared with the user's type.
  ir::VarSet shaped;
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
  /// A place as an lvalue, and the user's type of it if that is not the IR's.
  struct Lvalue {
    Text text;
    const ir::Shape *shape = nullptr;
  };

  Lvalue placeOf(const ir::Expr &load) const;
  std::optional<Lvalue> memberOf(const ir::Expr &load) const;
  Text flatText(const ir::Expr &load) const;
  Text loadText(const ir::Expr &load) const;
  std::string printSubscript(const ir::Expr &index) const;
  /// An address, as something that can be cast to a pointer.
  std::string printPointer(const ir::Expr &address) const;
  Text halfText(const ir::Expr &call) const;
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

// The kernel for a matrix product: each block stages both operands trip by trip, and each lane holds a patch of sums.
#pragma once

#include "rewriters/passes/nest/product_operand.h"

namespace warpsmith::rewrite {

struct ProductShape {
  struct Side {
    /// The warps of a block, the lanes of a warp, and the sums of a lane.
    int warps, lanes, points;
    /// How many of a lane's points are neighbours.
    int run;

    int perWarp() const { return lanes * points; }
    int perBlock() const { return warps * perWarp(); }
  };

  Side rows, columns;
  /// The terms of each sum that one trip takes.
  int depth;
  bool isForTensorCores;

  int threads() const { return rows.warps * columns.warps * kWarpSize; }
};

class ProductKernel {
public:
  ProductKernel(Program &program, const MatrixProduct &product, const ProductShape &shape);
  virtual ~ProductKernel() = default;

  /// Makes it the program's kernel, or says why not.
  std::optional<std::string> build();

protected:
  /// Where the thread is along one side, as ints.
  struct Place {
    ir::Var block, warp, lane;
  };

  /// Adds one trip's terms to the sums.
  virtual ir::Block multiply(const ir::Expr &copy) const = 0;
  /// The lane's sum for its points with these numbers.
  virtual ir::Expr sumAt(const ir::Expr &row, const ir::Expr &column) const = 0;

  /// Of the lane's point with this number, counted from the block's first.
  static ir::Expr positionOf(const ir::Expr &point, const ProductShape::Side &side, const Place &place);

  const MatrixProduct &product_;
  ProductShape shape_;
  ir::Var rank_;
  Place down_, across_;
  FlatIndex depth_, batch_;
  ProductOperand rows_, columns_;
  ir::Var sums_;

private:
  ir::Block positions() const;
  ir::Stmt trips() const;
  /// Runs the body up to its loops for each of the lane's points, and then `rest` with that point's sum.
  ir::Block forEachPoint(const std::function<ir::Block(const ir::Expr &)> &rest) const;

  Program &program_;
};

/// Prepares the nest, and adds the checks of its sizes. If it fails, the program is left in no useful state.
std::variant<MatrixProduct, Reason> findWholeProduct(Program &program);

/// A power of two from `least` to `most`, for a knob's value.
int powerOfTwoFor(int value, int least, int most);

} // namespace warpsmith::rewrite

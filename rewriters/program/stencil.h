// A nest in which each point computes its element of one buffer from the elements around it in another.
#pragma once

#include "rewriters/program/stage_nest.h"

namespace warpsmith::rewrite {

struct Stencil {
  /// A distance in points along each side.
  using Tap = std::array<int, 3>;

  struct Side {
    ir::Var index;
    /// The stride counts elements.
    Polynomial begin = 0, end = 1, stride = 0;
    /// How far taps reach either way, and how far those do that may leave the box.
    int before = 0, after = 0, beyondBegin = 0, beyondEnd = 0;

    int halo() const { return before + after; }
  };

  ir::Var source, target;
  ir::Type type = ir::Type::Void;
  /// From the shortest stride to the longest. With two axes, the first side is one point long.
  std::array<Side, 3> sides;
  /// The element at index 0 of every side.
  Polynomial base;
  /// If taps leave the box, the first and the last element that a launch touches.
  std::optional<std::pair<Polynomial, Polynomial>> hull;

  /// It reads the variables of `taps` and assigns `result`, and names neither buffer.
  ir::Block body;
  std::map<Tap, ir::Var> taps;
  ir::Var result;

  bool isFlat() const { return sides[0].stride == 0; }
};

/// Throws Refusal if a loop that names the buffer is long, or has no fixed length.
void writeOutLoopsOver(const ir::Var &source, ir::Block &body);

/// Throws Refusal if the nest is not one. The checks that it adds make each element of the hull an int, and keep the
/// points around the box from being elements of it.
Stencil stencilOf(Program &work, Nest nest, const ir::Var &source, const ir::Var &target);

} // namespace warpsmith::rewrite

// Code that the IR does not model and that is printed as it was written, and what it may be taken to do.
#pragma once

#include "analysis/ir/stmt.h"

namespace warpsmith::frontend::lift {

enum class Reach : uint8_t {
  Values,  ///< Its outputs follow from its inputs, and it does nothing else.
  Warp,    ///< They follow from the inputs of the warp's lanes, and from the lane's number.
  Outside, ///< It acts on something that is no memory of the kernel's, as printf does.
  Everything,
};

/// A statement with operands.
struct OpaqueCode {
  struct Output {
    ir::Type type;
    /// Null unless the statement reads it too.
    ir::Expr initial;
  };

  std::string name;
  /// As Node::code, with `$o0` for the first output.
  std::string text;
  std::vector<ir::Expr> inputs;
  std::vector<Output> outputs;

  /// These add an operand, and return its placeholder.
  std::string input(const ir::Expr &value, bool isPointer = false);
  std::string output(ir::Type type, const ir::Expr &initial = nullptr);

  /// One output as a Call.
  ir::Expr valueOf(size_t wanted) const;
  /// The text for an Effect, whose arguments are the inputs and then the outputs.
  std::string asStatement() const;
  /// Needs a single output.
  ir::Effect asWarpEffect() const;
};

/// A string literal with these bytes, written as Node::code is.
std::string quotedCode(std::string_view bytes);

/// What a piece of inline PTX may do.
Reach reachOfPtx(std::string_view text);

/// CUDA's own function for PTX that is one relaxed atomic of the form `atom... %0, [%1], %2`, or empty.
std::string atomicOfPtx(std::string_view text, ir::Type type);

} // namespace warpsmith::frontend::lift

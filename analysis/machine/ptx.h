// PTX as lists of instructions.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::machine {

/// The opcode of a comment `// see LABEL REGISTER`, by which a probe shows where one of its values is.
inline constexpr std::string_view kSee = "see";

struct Instruction {
  /// Of the PTX.
  int line = 0;
  /// The innermost function that it was inlined from, if the PTX says so.
  std::string origin;
  bool isPredicated = false;
  /// As in {"add", "rn", "f32"}.
  std::vector<std::string> opcode;
  /// Registers that a nested block declares have names of their own.
  std::vector<std::string> operands;
  /// Whether a branch further down leads here.
  bool isReturnedTo = false;

  bool has(std::string_view modifier) const;
};

struct Function {
  std::vector<Instruction> instructions;
  std::vector<std::string> callees;
};

/// Kernels and device functions, by their symbols.
using Module = std::map<std::string, Function>;

Module readPtx(std::string_view text);

} // namespace warpsmith::machine

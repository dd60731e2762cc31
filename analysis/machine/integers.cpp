#include "analysis/machine/integers.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/MathExtras.h>

namespace warpsmith::machine {

int64_t chosenNumber(int64_t taken, int64_t other) {
  return static_cast<int64_t>(2 * static_cast<uint64_t>(taken) - static_cast<uint64_t>(other));
}

int bitsOf(const Instruction &instruction) {
  int bits = 0;
  return llvm::StringRef(instruction.opcode.back()).ltrim("bsuf").getAsInteger(10, bits) ? 32 : bits;
}

std::optional<int64_t> evaluateInteger(const Instruction &instruction, const std::vector<int64_t> &operands) {
  if (instruction.has("hi") || operands.empty()) return std::nullopt;
  const int bits = std::min(bitsOf(instruction), 64);
  const bool isSigned = instruction.opcode.back().starts_with('s');
  const auto at = [&](size_t i) -> int64_t {
    const int64_t value = operands[std::min(i, operands.size() - 1)];
    return isSigned ? llvm::SignExtend64(value, bits) : value & llvm::maskTrailingOnes<uint64_t>(bits);
  };
  const int64_t a = at(0), b = at(1);
  const auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b), z = static_cast<uint64_t>(operands.back());
  if (instruction.opcode[0] == "setp")
    return llvm::StringSwitch<bool>(instruction.opcode.at(1))
        .Case("eq", a == b)
        .Case("ne", a != b)
        .Case("lt", a < b)
        .Case("le", a <= b)
        .Case("gt", a > b)
        .Default(a >= b);
  const std::optional<uint64_t> result = llvm::StringSwitch<std::optional<uint64_t>>(instruction.opcode[0])
                                             .Cases({"cvt", "cvta"}, x)
                                             .Case("add", x + y)
                                             .Case("sub", x - y)
                                             .Case("mul", x * y)
                                             .Case("mad", x * y + z)
                                             .Case("neg", -x)
                                             .Case("abs", a < 0 ? -x : x)
                                             .Case("not", instruction.has("pred") ? x ^ 1 : ~x)
                                             .Case("and", x & y)
                                             .Case("or", x | y)
                                             .Case("xor", x ^ y)
                                             .Case("shl", x << (y & 63))
                                             .Case("shr", a >> (y & 63))
                                             .Case("min", chosenNumber(std::min(a, b), std::max(a, b)))
                                             .Case("max", chosenNumber(std::max(a, b), std::min(a, b)))
                                             .Case("div", b > 0 ? a / b : 0)
                                             .Case("rem", b > 0 ? a % b : 0)
                                             .Default(std::nullopt);
  return result;
}

} // namespace warpsmith::machine

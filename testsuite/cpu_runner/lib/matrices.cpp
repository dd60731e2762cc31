// The fragments of `mma.sync` and `ldmatrix`, as the PTX manual lays them out over a warp.
#include "testsuite/cpu_runner/include/cpu_ptx.h"

#include "testsuite/cpu_runner/lib/block.h"
#include "testsuite/cpu_runner/lib/common.h"

#include <bit>
#include <cmath>
#include <map>
#include <regex>
#include <vector>

namespace cpu_runner {
namespace {

struct MatrixInstruction {
  int rows, depth;
  std::string sumType, leftType, rightType;
  /// The numbers of the operands in the braces of D, A, B and C.
  std::array<std::vector<int>, 4> registers;
};

int bitsOf(const std::string &type) { return std::stoi(type.substr(type.find_first_of("123456789"))); }

MatrixInstruction parseInstruction(const std::string &text) {
  static const std::regex kWhole(R"(mma\.sync\.aligned\.m(8|16)n8k(\d+)\.row\.col\.(\w+)\.(\w+)\.(\w+)\.\3 )"
                                 R"(\{(.*)\}, \{(.*)\}, \{(.*)\}, \{(.*)\};)");
  static const std::regex kNumber(R"(\d+)");
  std::smatch parts;
  if (!std::regex_match(text, parts, kWhole)) fail("this instruction is not modelled: " + text);
  MatrixInstruction parsed{std::stoi(parts[1]), std::stoi(parts[2]), parts[3], parts[4], parts[5]};
  const int perRegister = std::max(32 / bitsOf(parsed.leftType), 1);
  const std::array sizes{parsed.rows * 8, parsed.rows * parsed.depth / perRegister, 8 * parsed.depth / perRegister,
                         parsed.rows * 8};
  for (size_t at = 0; at < 4; ++at) {
    for (std::sregex_iterator one(parts[6 + at].first, parts[6 + at].second, kNumber), end; one != end; ++one)
      parsed.registers.at(at).push_back(std::stoi(one->str()));
    if (std::ssize(parsed.registers.at(at)) * warpSize != sizes.at(at))
      fail("a fragment has the wrong size in " + text);
  }
  return parsed;
}

double decode(const std::string &type, uint64_t bits) {
  if (type == "s8") return static_cast<int8_t>(bits);
  if (type == "u8") return static_cast<uint8_t>(bits);
  if (type == "f16") return static_cast<double>(std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
  if (type == "f64") return std::bit_cast<double>(bits);
  return std::bit_cast<float>(static_cast<uint32_t>(type == "bf16" ? bits << 16 : bits & ~uint64_t{0x1fff}));
}

/// An element of A by its row, or of B by its column. `groups` is how many sets of eight of those there are.
double elementOf(const std::vector<WarpValues> &fragment, const std::string &type, int groups, int position, int term) {
  const int bits = bitsOf(type), perRegister = std::max(32 / bits, 1), word = term / perRegister;
  const WarpValues &holder = fragment.at(word / 4 * groups + position / 8);
  return decode(type, holder.values.at(position % 8 * 4 + word % 4) >> term % perRegister * bits);
}

/// Four squares of 8 by 8 pairs of bytes, one for each register. Each eight lanes give the addresses of a square's
/// lines.
void loadSquares(const std::string &instruction, std::initializer_list<Register> operands) {
  const auto spelled = [](const std::string &layout) {
    return "ldmatrix.sync.aligned.m8n8.x4" + layout + ".shared.b16 {%0, %1, %2, %3}, [%4];";
  };
  const bool transposes = instruction == spelled(".trans");
  if (!transposes && instruction != spelled("")) fail("this instruction is not modelled: " + instruction);
  const char *own = nullptr;
  std::memcpy(static_cast<void *>(&own), operands.begin()[4].place, sizeof own);
  if (std::bit_cast<uint64_t>(own) % 16 != 0) fail("ldmatrix reads a line that is not aligned");
  const WarpValues lines = meetWarp(~0U, std::bit_cast<uint64_t>(own));
  if (lines.present != ~0U) fail("a lane takes no part in ldmatrix");
  for (size_t square = 0; square < 4; ++square)
    for (size_t half = 0; half < 2; ++half) {
      size_t line = currentLane() / 4, column = currentLane() % 4 * 2 + half;
      if (transposes) std::swap(line, column);
      std::memcpy(static_cast<char *>(operands.begin()[square].place) + half * 2,
                  std::bit_cast<const char *>(lines.values.at(square * 8 + line)) + column * 2, 2);
    }
}

} // namespace

void multiplyRegisters(const char *instruction, std::initializer_list<Register> operands) {
  if (std::string_view(instruction).starts_with("ldmatrix")) return loadSquares(instruction, operands);
  static std::map<const char *, MatrixInstruction> known;
  if (!known.contains(instruction)) known[instruction] = parseInstruction(instruction);
  const auto &[rows, depth, sumType, leftType, rightType, registers] = known.at(instruction);
  const auto gather = [&](const std::vector<int> &numbers) {
    std::vector<WarpValues> fragment;
    for (const int number : numbers) {
      uint64_t bits = 0;
      std::memcpy(&bits, operands.begin()[number].place, operands.begin()[number].bytes);
      if (fragment.emplace_back(meetWarp(~0U, bits)).present != ~0U) fail("a lane takes no part in mma.sync");
    }
    return fragment;
  };
  const std::vector<WarpValues> left = gather(registers[1]), right = gather(registers[2]);
  const auto lane = static_cast<int>(currentLane());
  for (int at = 0; at < std::ssize(registers[0]); ++at) {
    const auto accumulate = [&]<typename T>(T sum) {
      std::memcpy(&sum, operands.begin()[registers[3][at]].place, sizeof sum);
      for (int term = 0; term < depth; ++term) {
        const double a = elementOf(left, leftType, rows / 8, lane / 4 + at / 2 * 8, term);
        const double b = elementOf(right, rightType, 1, lane % 4 * 2 + at % 2, term);
        if constexpr (std::is_integral_v<T>)
          sum += static_cast<int>(a * b);
        else
          sum = static_cast<T>(std::fma(a, b, static_cast<double>(sum)));
      }
      std::memcpy(operands.begin()[registers[0][at]].place, &sum, sizeof sum);
    };
    sumType == "s32" ? accumulate(0U) : sumType == "f32" ? accumulate(0.0F) : accumulate(0.0);
  }
}

} // namespace cpu_runner

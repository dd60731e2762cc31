#include "analysis/machine/assembly.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <array>

namespace warpsmith::machine {
namespace {

using llvm::StringRef;

constexpr std::array kScales{".D8", ".D4", ".D2", ".M2", ".M4", ".M8"};

/// As in "R4" for "-|R4.reuse|"; empty if the operand is no register.
StringRef registerIn(StringRef operand) {
  const StringRef name = operand.trim().ltrim("-|~").take_while(llvm::isAlnum);
  return name.starts_with("R") || name.starts_with("UR") ? name : "";
}

} // namespace

Assembly readAssembly(std::string_view listing) {
  Assembly assembly;
  std::map<StringRef, int> writers;
  int ptxLine = 0;
  for (StringRef line : llvm::split(listing, '\n')) {
    line = line.trim();
    if (line.starts_with("//## File")) line.rsplit("line ").second.consumeInteger(10, ptxLine);
    if (line.starts_with(".section")) writers.clear();
    if (!line.starts_with("/*")) continue;
    line = line.split("*/").second.trim().rtrim(";");
    if (line.starts_with("@")) line = line.split(' ').second.ltrim();
    const auto [opcode, rest] = line.split(' ');
    const llvm::SmallVector<StringRef> operands = llvm::to_vector(llvm::split(rest, ','));
    if (operands.empty()) continue;

    const StringRef operation = opcode.ltrim('U').drop_front().take_front(3);
    const bool isFloats = StringRef("FDH").contains(opcode.ltrim('U').front());
    // Some additions are spelled as a product with 1, which uses another pipe.
    const bool hasUnit =
        llvm::any_of(llvm::ArrayRef(operands).drop_back(), [](StringRef one) { return one.trim().ltrim('-') == "1"; });
    if (isFloats && operation == "FMA" && operands.size() >= 4 && !hasUnit) {
      AssembledSum &sum = assembly[ptxLine].emplace_back(AssembledSum{true, writers[registerIn(operands.back())]});
      for (const StringRef factor : llvm::ArrayRef(operands).slice(1, 2))
        sum.factorLines.push_back(writers[registerIn(factor)]);
    } else if (isFloats && llvm::is_contained({"FMA", "ADD", "MUL"}, operation)) {
      assembly[ptxLine].push_back({.isScaled = operation == "MUL" && llvm::any_of(kScales, [&](StringRef scale) {
                                                 return opcode.contains(scale);
                                               })});
    }

    const StringRef written = registerIn(operands.front());
    const bool copies = (opcode == "MOV" || opcode.starts_with("IMAD.MOV")) && !registerIn(operands.back()).empty();
    if (!written.empty() && written != "RZ") writers[written] = copies ? writers[registerIn(operands.back())] : ptxLine;
  }
  return assembly;
}

} // namespace warpsmith::machine

#include "analysis/machine/ptx.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <set>

namespace warpsmith::machine {
namespace {

using llvm::StringRef;

bool isNameLetter(char letter) { return llvm::isAlnum(letter) || StringRef("_$%").contains(letter); }

/// Splits at the commas that no bracket encloses.
std::vector<std::string> operandsIn(StringRef text) {
  std::vector<std::string> operands(text.trim().empty() ? 0 : 1);
  int depth = 0;
  for (const char letter : text) {
    depth += static_cast<int>(StringRef("{[(").contains(letter)) - static_cast<int>(StringRef("}])").contains(letter));
    if (letter == ',' && depth == 0)
      operands.emplace_back();
    else if (!llvm::isSpace(letter))
      operands.back() += letter;
  }
  return operands;
}

class PtxReader {
public:
  Module read(StringRef text) {
    for (const StringRef line : llvm::split(text, '\n')) {
      ++line_;
      readLine(line.trim());
    }
    for (auto &[name, function] : module_)
      for (Instruction &instruction : function.instructions) instruction.origin = strings_[instruction.origin];
    return std::move(module_);
  }

private:
  void readLine(StringRef line) {
    if (line.starts_with("// see ") && function_) {
      const auto [label, value] = line.substr(std::strlen("// see ")).split(' ');
      function_->instructions.push_back({line_, "", false, {std::string(kSee)}, {label.str(), value.str()}});
    }
    line = line.split("//").first.rtrim();
    if (line.starts_with(".loc") && !line.starts_with(".local")) {
      origin_ = line.split("function_name ").second.split(',').first.str();
    } else if (scopes_.empty() && (line.contains(".entry ") || line.contains(".func "))) {
      readHead(line);
    } else if (!scopes_.empty() || (line == "{" && !name_.empty())) {
      for (const char letter : line) readLetter(letter);
      pending_ += ' ';
    } else if (line.starts_with("$L__info_string") && line.ends_with(":")) {
      string_ = &strings_[line.drop_back().str()];
    } else if (string_ && line.consume_front(".b8 ")) {
      for (const StringRef code : llvm::split(line, ','))
        if (unsigned byte = 0; !code.trim().getAsInteger(10, byte) && byte != 0) *string_ += static_cast<char>(byte);
    } else if (line.ends_with(";")) {
      name_.clear();
    }
  }

  void readHead(StringRef line) {
    line = line.contains(".entry ") ? line.split(".entry ").second : line.split(".func ").second.ltrim();
    if (line.starts_with("(")) line = line.split(')').second;
    name_ = line.ends_with(";") ? "" : line.ltrim().take_while(isNameLetter).str();
  }

  void readLetter(char letter) {
    const bool isBetween = StringRef(pending_).trim().empty();
    if (letter == '{' && isBetween) {
      if (scopes_.empty()) {
        function_ = &module_[std::exchange(name_, "")];
        labels_.clear();
      }
      scopes_.push_back({++scopeCount_});
    } else if (letter == '}' && isBetween) {
      if (!scopes_.empty()) scopes_.pop_back();
    } else if (letter == ';') {
      readStatement(StringRef(pending_).trim());
      pending_.clear();
    } else if (letter == ':' && llvm::all_of(StringRef(pending_).trim(), isNameLetter)) {
      labels_[StringRef(pending_).trim().str()] = function_->instructions.size();
      pending_.clear();
    } else {
      pending_ += letter;
    }
  }

  void readStatement(StringRef text) {
    if (scopes_.size() > 1 && (text.starts_with(".reg") || text.starts_with(".param")))
      for (const StringRef part : llvm::split(text, ','))
        scopes_.back().names.insert(
            part.trim().substr(part.trim().find_last_of(" \t") + 1).take_while(isNameLetter).str());
    if (text.empty() || text.starts_with(".")) return;
    Instruction instruction{line_, origin_, text.starts_with("@")};
    if (instruction.isPredicated) text = text.drop_until(llvm::isSpace).ltrim();
    const StringRef opcode = text.take_until(llvm::isSpace);
    for (const StringRef part : llvm::split(opcode, '.')) instruction.opcode.push_back(part.str());
    instruction.operands = operandsIn(withScopes(text.drop_front(opcode.size())));
    if (instruction.opcode[0] == "call")
      for (const std::string &operand : instruction.operands)
        if (!operand.starts_with('(')) function_->callees.push_back(operand);
    const auto target = instruction.opcode[0] == "bra" ? labels_.find(instruction.operands.at(0)) : labels_.end();
    function_->instructions.push_back(std::move(instruction));
    if (target != labels_.end()) function_->instructions[target->second].isReturnedTo = true;
  }

  std::string withScopes(StringRef text) const {
    std::string result;
    while (!text.empty()) {
      const StringRef word = text.take_while(isNameLetter).empty() ? text.take_front() : text.take_while(isNameLetter);
      const auto owner =
          llvm::find_if(llvm::reverse(scopes_), [&](const Scope &one) { return one.names.contains(word.str()); });
      result += owner == scopes_.rend() ? word.str() : "%" + word.str() + "$" + std::to_string(owner->number);
      text = text.drop_front(word.size());
    }
    return result;
  }

  struct Scope {
    int number = 0;
    std::set<std::string> names;
  };

  Module module_;
  Function *function_ = nullptr;
  int line_ = 0, scopeCount_ = 0;
  /// Of the function whose body comes next.
  std::string name_;
  std::string pending_, origin_;
  std::vector<Scope> scopes_;
  /// The function's so far, with the number of the instruction behind each.
  std::map<std::string, size_t> labels_;
  std::map<std::string, std::string> strings_;
  std::string *string_ = nullptr;
};

} // namespace

bool Instruction::has(std::string_view modifier) const { return llvm::is_contained(opcode, modifier); }

Module readPtx(std::string_view text) { return PtxReader().read(text); }

} // namespace warpsmith::machine

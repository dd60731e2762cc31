// Gives variables names that are unique in their scope and that no macro, keyword or CUDA function has.
#pragma once

#include "analysis/ir/expr.h"

#include <unordered_set>

namespace warpsmith::rewrite {

class Names {
public:
  /// `mayBeHidden` says that the user's own names may hide CUDA's functions.
  Names(const std::set<std::string> &macros, bool mayBeHidden) : macros_(macros), mayBeHidden_(mayBeHidden) {}

  void reserve(const std::string &name);
  /// Binds the variable to exactly this text.
  void bind(const ir::Var &variable, std::string text) { names_[variable] = std::move(text); }
  /// Takes `wanted`, with a number if need be, until the current scope ends.
  std::string claim(const std::string &wanted);
  const std::string &declare(const ir::Var &variable) { return names_[variable] = claim(variable->name); }
  /// Throws std::logic_error for a variable that was never declared.
  const std::string &of(const ir::Var &variable) const;
  /// A function's name, kept from expanding if it is also a macro.
  std::string callee(const std::string &name) const;

  bool isMacro(const std::string &name) const { return macros_.contains(name); }

  size_t openScope() const { return taken_.size(); }
  void closeScope(size_t scope);

private:
  const std::set<std::string> &macros_;
  bool mayBeHidden_;
  /// The same names, in the order in which they were taken and for looking up.
  std::vector<std::string> taken_;
  std::unordered_multiset<std::string> inUse_;
  ir::VarMap<std::string> names_;
};

} // namespace warpsmith::rewrite

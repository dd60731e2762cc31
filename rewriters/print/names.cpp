#include "rewriters/print/names.h"

#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {

std::string Names::claim(const std::string &wanted) {
  static const std::set<std::string> kReserved{"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize",
                                               "min",       "max",      "dim3",     "this"};
  const std::string stem = wanted.empty() ? "value" : wanted;
  std::string name = stem;
  for (int number = 2; kReserved.contains(name) || macros_.contains(name) || std::ranges::count(taken_, name) > 0;
       ++number)
    name = concat(stem, stem.ends_with('_') ? "" : "_", number);
  taken_.push_back(name);
  return name;
}

std::string Names::callee(const std::string &name) const {
  const std::string qualified = mayBeHidden_ && !name.starts_with("__") ? "::" + name : name;
  return macros_.contains(name) ? "(" + qualified + ")" : qualified;
}

const std::string &Names::of(const ir::Var &variable) const {
  const auto found = names_.find(variable);
  if (found == names_.end()) throw std::logic_error("the IR uses " + variable->name + " outside its scope");
  return found->second;
}

} // namespace warpsmith::rewrite

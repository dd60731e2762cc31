#include "rewriters/emit/print/names.h"

namespace warpsmith::rewrite {

void Names::reserve(const std::string &name) { inUse_.insert(taken_.emplace_back(name)); }

void Names::closeScope(size_t scope) {
  for (; taken_.size() > scope; taken_.pop_back()) inUse_.erase(inUse_.find(taken_.back()));
}

std::string Names::claim(const std::string &wanted) {
  static const std::set<std::string> kReserved{"threadIdx", "blockIdx", "blockDim", "gridDim", "warpSize", "min",
                                               "max",       "dim3",     "this",     "float2",  "float3",   "float4",
                                               "double2",   "double3",  "double4",  "half2"};
  const std::string stem = wanted.empty() ? "value" : wanted;
  std::string name = stem;
  for (int number = 2; kReserved.contains(name) || macros_.contains(name) || inUse_.contains(name); ++number)
    name = stem + (std::isdigit(static_cast<unsigned char>(stem.back())) ? "_" : "") + std::to_string(number);
  reserve(name);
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

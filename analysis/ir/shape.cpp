#include "analysis/ir/shape.h"

#include <algorithm>

namespace warpsmith::ir {

const Shape *Shape::at(std::string_view path) const {
  if (path.empty()) return this;
  const size_t end = std::min(path.find('.', 1), path.size());
  const auto member = std::ranges::find(members, path.substr(1, end - 1), &Member::name);
  return member != members.end() && member->isPublic ? member->shape->at(path.substr(end)) : nullptr;
}

} // namespace warpsmith::ir

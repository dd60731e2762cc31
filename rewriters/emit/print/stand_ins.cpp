#include "rewriters/emit/print/stand_ins.h"

#include "analysis/ir/walk.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Null unless it is a struct of plain numbers that lie one after the other.
std::shared_ptr<const Shape> standInFor(const Shape &shape, const std::string &name, std::string &definitions) {
  Shape standIn{.spelling = name, .size = shape.size, .alignment = shape.alignment};
  std::string members;
  int64_t end = 0;
  for (const Shape::Member &member : shape.members) {
    const Type type = member.shape->scalar;
    if (type == Type::Void || isNarrowFloat(type) || member.offset < end || member.offset % sizeOf(type) != 0)
      return nullptr;
    const std::string own = concat("at_", member.offset);
    if (member.offset > end) members += concat("char before_", member.offset, "[", member.offset - end, "]; ");
    members += concat(spelling(type), " ", own, "; ");
    const Shape number{.spelling = std::string(spelling(type)), .size = sizeOf(type), .scalar = type};
    standIn.members.push_back({own, member.offset, std::make_shared<const Shape>(number), member.isPublic});
    if (shape.alignment < number.size) return nullptr;
    end = member.offset + number.size;
  }
  if (members.empty()) return nullptr;
  if (end < shape.size) members += concat("char behind[", shape.size - end, "]; ");
  definitions += concat("struct __align__(", shape.alignment, ") ", name, " { ", members, "};\n");
  return std::make_shared<const Shape>(std::move(standIn));
}

} // namespace

StandIns giveStandIns(Kernel &kernel) {
  StandIns standIns;
  VarMap<Var> replacements;
  for (Var &parameter : kernel.parameters) {
    if (parameter->storage != Storage::Buffer || !parameter->shape || parameter->shape->spelling.empty()) continue;
    // The copy keeps the id, so that sets of variables still hold it.
    Variable copy = *parameter;
    copy.shape = standInFor(*parameter->shape, concat("warpsmith_element_", replacements.size()), standIns.definitions);
    if (!copy.shape) continue;
    Var &replacement = replacements[parameter];
    parameter = replacement = std::make_shared<const Variable>(std::move(copy));
    standIns.buffers.insert(parameter);
  }
  rename(kernel.body, replacements);
  return standIns;
}

} // namespace warpsmith::rewrite

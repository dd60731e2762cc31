// The part of ExprPrinter that writes accesses to memory.
#include "analysis/ir/algebra.h"
#include "analysis/ir/half.h"
#include "rewriters/emit/print/places.h"
#include "rewriters/emit/print/print_expr.h"
#include "support/text.h"

namespace warpsmith::rewrite {

using namespace ir;

std::string ExprPrinter::pointerTo(Type type, const Var &memory) const {
  return concat("(", constant.contains(memory) ? "const " : "", spelling(type), " *)");
}

std::string ExprPrinter::baseOf(const Var &memory) const {
  const bool isUsers = memory->storage == Storage::Device || memory->storage == Storage::Constant;
  if (!isUsers && !shaped.contains(memory)) return names_.of(memory);
  return concat("(", pointerTo(memory->type, memory), memory->storage == Storage::Buffer ? "" : "&", names_.of(memory),
                ")");
}

// A subscript converts nothing, so a change of sign has to stay.
std::string ExprPrinter::printSubscript(const Expr &index) const {
  const bool changesSign =
      index->op == Op::Cast && isSigned(index->operands[0]->type) && !isSigned(index->type) && index->type != Type::U64;
  return concat("[", changesSign ? print(index) : printConverted(index), "]");
}

std::string ExprPrinter::printPointer(const Expr &address) const {
  const std::optional<Indexed> indexed = asIndexed(address, 1);
  if (!indexed || indexed->base->op != Op::Variable || !isMemory(indexed->base->variable))
    return text(address).within(kPrefix);
  const std::string base = baseOf(indexed->base->variable);
  return indexed->index ? concat("((const char *)", base, " + ", text(indexed->index).within(kProduct), ")") : base;
}

ExprPrinter::Text ExprPrinter::flatText(const Expr &load) const {
  const Var &memory = load->variable;
  const Expr &index = load->operands[0];
  const std::string pointer = pointerTo(load->type, memory);
  if (memory->storage == Storage::Anywhere) {
    const std::optional<Indexed> indexed = asIndexed(index, sizeOf(load->type));
    if (!indexed || !indexed->index) return {concat("*", pointer, printPointer(index)), kPrefix};
    return {concat("(", pointer, printPointer(indexed->base), ")", printSubscript(indexed->index)), kPrimary};
  }
  const std::string base = baseOf(memory);
  if (load->unit == sizeOf(load->type))
    return {concat(load->type == memory->type ? base : concat("(", pointer, base, ")"), printSubscript(index)),
            kPrimary};
  const Expr bytes = load->unit == 1 ? index : cast(Type::I64, index) * load->unit;
  return {concat("*", pointer, "(", pointerTo(Type::U8, memory), base, " + ", text(bytes).within(kProduct), ")"),
          kPrefix};
}

std::optional<ExprPrinter::Lvalue> ExprPrinter::memberOf(const Expr &load) const {
  const std::optional<PlacePath> path = shaped.contains(load->variable) ? pathOf(load) : std::nullopt;
  if (!path) return std::nullopt;
  std::string place = names_.of(load->variable);
  for (const auto &step : path->steps) {
    const auto *member = std::get_if<std::string>(&step);
    if (member && names_.isMacro(*member)) return std::nullopt;
    place += member ? "." + *member : printSubscript(std::get<Expr>(step));
  }
  if (carrierOf(path->leaf->scalar) != load->type)
    return Lvalue{{concat("*", pointerTo(load->type, load->variable), "&", place), kPrefix}};
  return Lvalue{{place, kPrimary}, path->leaf->isExact && !isNarrowFloat(path->leaf->scalar) ? nullptr : path->leaf};
}

ExprPrinter::Lvalue ExprPrinter::placeOf(const Expr &load) const {
  const std::optional<Lvalue> member = memberOf(load);
  return member ? *member : Lvalue{flatText(load)};
}

ExprPrinter::Text ExprPrinter::loadText(const Expr &load) const {
  const auto [place, shape] = placeOf(load);
  if (!shape) return place;
  if (isNarrowFloat(shape->scalar)) return {toBits(shape->scalar, place.text, helperNamespace), kPrimary};
  return {concat("(", spelling(load->type), ")", place.text), kPrefix};
}

std::string ExprPrinter::printAddress(const Expr &load) const {
  const auto [place, shape] = placeOf(load);
  return place.text.starts_with('*') ? place.text.substr(1)
                                     : concat(shape ? pointerTo(load->type, load->variable) : "", "&", place.text);
}

std::string ExprPrinter::printAssignment(const Expr &place, const Expr &value) const {
  static const std::map<Op, const char *> kCompound{{Op::Add, " += "}, {Op::Sub, " -= "}, {Op::Mul, " *= "}};
  const Lvalue target = place->op == Op::Load ? placeOf(place) : Lvalue{text(place)};
  if (target.shape && isNarrowFloat(target.shape->scalar))
    return concat(target.text.text, " = ", fromBits(target.shape->scalar, print(value), helperNamespace), ";");
  const bool isCompound = kCompound.contains(value->op) && same(value->operands[0], place);
  return concat(target.text.text, isCompound ? kCompound.at(value->op) : " = ",
                printConverted(isCompound ? value->operands[1] : value), ";");
}

} // namespace warpsmith::rewrite

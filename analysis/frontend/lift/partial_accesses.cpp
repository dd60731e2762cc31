// Reads and writes that are not one plain access: bit-fields, volatile data, and other sizes than an object's words.
#include "analysis/frontend/lift/bits.h"
#include "analysis/frontend/lift/objects.h"
#include "analysis/structure/arithmetic.h"
#include "support/text.h"

#include <clang/AST/Decl.h>

namespace warpsmith::frontend::lift {
namespace {

/// The word of `size` bytes that holds a place, and the place's first bit in it.
struct WordPart {
  Place word;
  ir::Expr firstBit;
};

WordPart partOfWord(const Place &place, int64_t size) {
  Place word{place.object, {.terms = place.offset.terms}};
  if (word.offset.granule(size) == size) {
    const int64_t within = (place.offset.bytes % size + size) % size;
    word.offset.bytes = place.offset.bytes - within;
    return {word, ir::integer(ir::Type::I32, 8 * within)};
  }
  const ir::Expr bytes = structure::convert(ir::Type::I32, place.offset.count(1));
  word.offset = {};
  if (!place.object->as<ScalarCell>())
    word.offset.add(structure::operate(ir::Op::Div, bytes, ir::integer(ir::Type::I32, size)), size);
  return {word, structure::times(structure::operate(ir::Op::And, bytes, ir::integer(ir::Type::I32, size - 1)),
                                 ir::integer(ir::Type::I32, 8))};
}

ir::Type containerOf(const Place &bitField) {
  return ir::integerType(static_cast<int>(std::bit_ceil<unsigned>((bitField.firstBit + bitField.bits + 7) / 8)), false);
}

Place movedBy(Place place, int64_t bytes) {
  place.offset.bytes += bytes;
  return place;
}

} // namespace

std::optional<ir::Type> Objects::wordAt(const Place &place) const {
  Object &object = objectAt(place);
  if (const auto *cell = object.as<ScalarCell>()) return cell->value->type;
  if (const auto *elements = object.as<Elements>()) return elements->values[0]->type;
  const ir::Var memory = variableAt(place);
  const bool isOwn = memory && (memory->storage == ir::Storage::Private || memory->storage == ir::Storage::Table);
  return isOwn ? std::optional(memory->type) : std::nullopt;
}

bool Objects::isPartial(const Place &place, ir::Type type) const {
  const std::optional<ir::Type> word = wordAt(place);
  return place.bits > 0 ||
         (word && (ir::sizeOf(*word) != ir::sizeOf(type) || (*word == ir::Type::Bool) != (type == ir::Type::Bool)));
}

ir::Expr Objects::readPartly(const Place &place, ir::Type type) {
  if (place.bits > 0)
    return extractBits(type, readScalar({place.object, place.offset}, containerOf(place)),
                       ir::integer(ir::Type::I32, place.firstBit), place.bits);
  const ir::Type word = *wordAt(place);
  const int size = ir::sizeOf(word);
  if (ir::sizeOf(type) <= size) {
    const WordPart part = partOfWord(place, size);
    return extractBits(type, readScalar(part.word, word), part.firstBit, 8 * ir::sizeOf(type));
  }
  if (place.object->as<ScalarCell>() || !place.object->isArray)
    flatten(place, "reads a local variable as a larger type");
  std::vector<Piece> pieces;
  for (int offset = 0; offset < ir::sizeOf(type); offset += size)
    pieces.push_back({readScalar(movedBy(place, offset), word), offset});
  return assemble(type, pieces);
}

void Objects::writePartly(const Place &place, const ir::Expr &value) {
  const Place held = emitter_.hold(place);
  if (place.bits > 0) {
    const Place container{held.object, held.offset};
    return writeScalar(container, insertBits(readScalar(container, containerOf(place)), value,
                                             ir::integer(ir::Type::I32, place.firstBit), place.bits));
  }
  const ir::Type word = *wordAt(place);
  const int size = ir::sizeOf(word);
  if (ir::sizeOf(value->type) < size) {
    const WordPart part = partOfWord(held, size);
    return writeScalar(part.word,
                       insertBits(readScalar(part.word, word), value, part.firstBit, 8 * ir::sizeOf(value->type)));
  }
  if (ir::sizeOf(value->type) > size && (place.object->as<ScalarCell>() || !place.object->isArray))
    flatten(place, "writes a local variable as a larger type");
  const ir::Expr whole =
      structure::isAtom(value) ? value : ir::ref(emitter_.declare("value", value->type, value, true));
  for (int offset = 0; offset < ir::sizeOf(value->type); offset += size)
    writeScalar(movedBy(held, offset), assemble(word, {{whole, -offset}}));
}

/// Its place is the smallest aligned word that holds it.
Place Objects::bitField(Place place, const clang::FieldDecl &field) const {
  const clang::ASTContext &context = types_.context();
  const auto first = static_cast<int64_t>(context.getFieldOffset(&field));
  place.bits = static_cast<int>(field.getBitWidthValue());
  int64_t bits = 8;
  while (first / bits != (first + place.bits - 1) / bits) bits *= 2;
  place.firstBit = static_cast<int>(first % bits);
  const int64_t start = first - place.firstBit;
  const auto isInWord = [&](const clang::FieldDecl *other) {
    const auto offset = static_cast<int64_t>(context.getFieldOffset(other));
    return !other->isBitField() && offset >= start && offset < start + bits;
  };
  // Another thread may be writing that neighbour.
  if (bits > 64 ||
      (!wordAt(place) && !field.getParent()->isUnion() && llvm::any_of(field.getParent()->fields(), isInWord)))
    emitter_.decline("uses a bit-field that shares its word with a member that is none");
  place.offset.bytes += start / 8;
  return place;
}

/// No other thread sees a thread's own object, so `volatile` means nothing there.
bool Objects::isVolatile(const Place &place, clang::QualType type) const {
  return type.isVolatileQualified() && !wordAt(place) && !objectAt(place).as<PointerCell>();
}

/// Reads the place unless there is a value to be `stored`.
ir::Expr Objects::accessVolatile(const Place &place, ir::Type type, const ir::Expr &stored) {
  if (place.bits > 0) emitter_.decline("uses a volatile bit-field");
  const std::string there = concat("*(volatile ", ir::spelling(type), " *)$*0");
  const ir::Expr where = address(place);
  ir::Expr value = stored;
  if (!stored) value = ir::ref(emitter_.declareOutput("seen", type, nullptr));
  emitter_.emit(ir::Effect{ir::EffectKind::Opaque,
                           ir::kVolatileAccess,
                           nullptr,
                           anyMemory(),
                           {where, value},
                           stored ? there + " = $1;" : "$1 = " + there + ";",
                           stored ? 0U : 1U});
  return value;
}

} // namespace warpsmith::frontend::lift

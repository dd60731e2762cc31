#include "analysis/frontend/lift/objects.h"

#include "analysis/structure/arithmetic.h"

#include <clang/AST/DeclCXX.h>

#include <numeric>

namespace warpsmith::frontend::lift {

using clang::QualType;
using ir::Storage;
using ir::Type;

namespace {

bool isConstant(const Leaf *leaf) { return leaf->scalar && leaf->scalar->op == ir::Op::Constant; }

/// Whether the memory is declared in the IR with one element type, which every access must then have.
bool isTyped(const ir::Var &memory) { return memory->storage == Storage::Private || memory->storage == Storage::Table; }

} // namespace

Place Objects::create(const Origin &origin, QualType type, const Value *initial) {
  if (origin.role != Role::Constant && type.isDestructedType()) emitter_.decline("uses an object with a destructor");
  Part whole{origin.name, type};
  if (initial) {
    if (std::ssize(*initial) != types_.countLeaves(type)) emitter_.decline("uses an initialiser that is not modelled");
    whole.initial = {initial->data()};
  }
  LeafKey key{origin.node, 0};
  return {build(whole, origin.role, key)};
}

Object *Objects::build(const Part &part, Role role, LeafKey &key) {
  if (const auto *array = types_.asArray(part.type)) {
    const int64_t length = array->getSExtSize(), stride = types_.countLeaves(array->getElementType());
    if (length == 0) emitter_.decline("uses an array of no elements");
    Part element{part.name, array->getElementType(), {}, part.instances * length, true};
    for (const Leaf *first : part.initial)
      for (int64_t i = 0; i < length; ++i) element.initial.push_back(first + i * stride);
    Object *object = build(element, role, key);
    object->isArray = true;
    return object;
  }
  if (part.type->isRecordType()) return add({buildRecord(part, role, key)});
  ++key.second;
  if (!Types::isPointer(part.type))
    return add(part.inArray ? buildArray(part, role, key) : Object{buildScalar(part, role, key)});
  if (part.inArray) emitter_.decline("uses an array of pointers");
  return add({buildPointer(part, role, key)});
}

Record Objects::buildRecord(const Part &part, Role role, LeafKey &key) {
  Record record{.size = types_.sizeOf(part.type)};
  Part inner = part;
  for (const Field &field : types_.fieldsOf(part.type)) {
    const std::string name = field.declaration->getNameAsString();
    inner.name = name.empty() ? part.name : part.name + "_" + name;
    inner.type = field.declaration->getType();
    if (!record.fields.emplace(field.declaration, build(inner, role, key)).second)
      emitter_.decline("uses a class that inherits from one base twice");
    const int64_t leaves = types_.countLeaves(inner.type);
    for (const Leaf *&first : inner.initial) first += leaves;
  }
  return record;
}

bool Objects::isStableAtom(const ir::Expr &expr) const {
  return expr && structure::isAtom(expr) && emitter_.isStable(expr);
}

Object Objects::buildArray(const Part &part, Role role, const LeafKey &key) {
  const std::vector<const Leaf *> &initial = part.initial;
  const bool mayAlias = role == Role::Argument || role == Role::Temporary;
  if (mayAlias && !initial.empty() && !lessons_.assigned.contains(key) &&
      llvm::all_of(initial, [&](const Leaf *leaf) { return isStableAtom(leaf->scalar); })) {
    Elements elements{.key = key};
    for (const Leaf *leaf : initial) elements.values.push_back(leaf->scalar);
    return {elements};
  }

  const Type type = types_.scalar(part.type);
  ir::Variable array{.name = part.name,
                     .type = type,
                     .storage = role == Role::Constant ? Storage::Table : Storage::Private,
                     .count = part.instances};
  const bool mostlyConstant = 2 * llvm::count_if(initial, isConstant) > part.instances;
  if (mostlyConstant)
    for (const Leaf *leaf : initial) array.initial.push_back(isConstant(leaf) ? leaf->scalar->value : ir::Scalar{type});
  const ir::Var variable = ir::makeVariable(std::move(array));
  if (role != Role::Constant) emitter_.emit(ir::Declare{variable, nullptr});
  for (int64_t i = 0; i < std::ssize(initial); ++i) {
    if (!initial[i]->scalar || (mostlyConstant && isConstant(initial[i]))) continue;
    const ir::Expr element = ir::load(type, variable, ir::integer(Type::I32, i), ir::sizeOf(type), emitter_.location);
    emitter_.emit(ir::Store{element, initial[i]->scalar});
  }
  return {Memory{variable}};
}

ScalarCell Objects::buildScalar(const Part &part, Role role, const LeafKey &key) {
  const ir::Expr value = part.initial.empty() ? nullptr : part.initial[0]->scalar;
  const bool assigned = lessons_.assigned.contains(key);
  if (role == Role::Constant && assigned) emitter_.decline("writes to a constant");
  if (role != Role::Named && !assigned && isStableAtom(value)) return {value, key};
  const bool isCopy = role == Role::Argument && value && structure::isAtom(value);
  const ir::Var variable =
      emitter_.declare(part.name, types_.scalar(part.type), value, role == Role::Temporary || isCopy);
  if (assigned) emitter_.assigned.insert(variable);
  return {ir::ref(variable), key};
}

PointerCell Objects::buildPointer(const Part &part, Role role, const LeafKey &key) {
  PointerCell cell{.target = part.initial.empty() ? std::nullopt : part.initial[0]->pointer, .key = key};
  cell.unit = part.type->isNullPtrType() ? 1 : std::max<int64_t>(types_.sizeOf(part.type->getPointeeType()), 1);
  const std::string name = part.name + "_offset";
  if (lessons_.assigned.contains(key)) {
    if (const auto finer = lessons_.units.find(key); finer != lessons_.units.end()) cell.unit = finer->second;
    cell.offset = emitter_.declare(name, Type::I64, nullptr, role == Role::Temporary);
    emitter_.assigned.insert(cell.offset);
    if (role == Role::Named) cell.home = emitter_.currentBlock();
    if (const std::optional<Place> initial = std::exchange(cell.target, std::nullopt)) writePointer(cell, *initial);
    return cell;
  }
  if (!cell.target) return cell;
  Offset &offset = cell.target->offset;
  if (llvm::all_of(offset.terms, [&](const Offset::Term &term) { return isStableAtom(term.index); })) return cell;
  if (role == Role::Temporary) {
    cell.target = emitter_.hold(*cell.target);
    return cell;
  }
  const int64_t unit = offset.granule(cell.unit);
  offset = {.terms = {{ir::ref(emitter_.declare(name, Type::I64, offset.count(unit), false)), unit}}};
  return cell;
}

Place Objects::either(const ir::Expr &condition, const Place &ifTrue, const Place &ifFalse) {
  return {add({Choice{condition, ifTrue, ifFalse}})};
}

Object &Objects::objectAt(const Place &place) const {
  if (!place.object) emitter_.decline("follows a null pointer");
  return *place.object;
}

Place Objects::target(const Leaf &pointer) const {
  if (!pointer.pointer) emitter_.decline("uses a pointer before it is set");
  return *pointer.pointer;
}

Place Objects::advance(Place place, const ir::Expr &index, int64_t scale) const {
  if (scale == 0 || ir::integerValue(index) == 0) return place;
  if (!objectAt(place).isArray) emitter_.decline("moves a pointer to a local variable that is not an array");
  place.offset.add(index, scale);
  return place;
}

Place Objects::member(const Place &place, const clang::FieldDecl &field, int64_t byteOffset) {
  Object &object = objectAt(place);
  if (const auto *choice = object.as<Choice>())
    return either(choice->condition, member(choice->ifTrue, field, byteOffset),
                  member(choice->ifFalse, field, byteOffset));
  const auto *record = object.as<Record>();
  if (!record) return advance({place.object, place.offset}, ir::integer(Type::I64, byteOffset), 1);
  const auto found = record->fields.find(&field);
  if (found == record->fields.end() || place.offset.granule(record->size) != record->size)
    emitter_.decline("reads a local struct as another type");
  return {found->second, place.offset.rescaled(record->size, types_.sizeOf(field.getType()))};
}

Place Objects::relative(const Place &place, int64_t byteOffset) {
  if (!place.object || place.object->as<Record>()) return place;
  return advance(place, ir::integer(Type::I64, byteOffset), 1);
}

void Objects::forEachLeaf(const Place &place, QualType type, const LeafVisitor &visit) {
  if (type.isVolatileQualified()) emitter_.decline("uses volatile data");
  if (const auto *array = types_.asArray(type)) {
    const QualType element = array->getElementType();
    for (int64_t i = 0; i < array->getSExtSize(); ++i)
      forEachLeaf(advance(place, ir::integer(Type::I64, i), types_.sizeOf(element)), element, visit);
  } else if (type->isRecordType()) {
    for (const Field &field : types_.fieldsOf(type))
      forEachLeaf(member(place, *field.declaration, field.byteOffset), field.declaration->getType(), visit);
  } else {
    visit(place, type);
  }
}

ir::Expr Objects::access(const Place &place, Type type) const {
  const auto *memory = objectAt(place).as<Memory>();
  if (!memory) emitter_.decline("reads a local struct as another type");
  const int64_t unit = place.offset.granule(ir::sizeOf(type));
  if (isTyped(memory->variable)) {
    type = memory->variable->type;
    if (unit != ir::sizeOf(type)) emitter_.decline("reads a local array as a type of another size");
  }
  return ir::load(type, memory->variable, place.offset.index(unit), static_cast<int>(unit), emitter_.location);
}

ir::Expr Objects::punned(Type type, const ir::Expr &value) const {
  ir::Expr result = structure::reinterpret(type, value);
  if (!result) emitter_.decline("reads a local variable as a type of another size");
  return result;
}

Value Objects::read(const Place &place, QualType type) {
  types_.requireSmall(type);
  Value value;
  forEachLeaf(place, type, [&](const Place &leaf, QualType leafType) {
    value.push_back(Types::isPointer(leafType) ? readPointer(leaf) : Leaf{readScalar(leaf, types_.scalar(leafType))});
  });
  return value;
}

ir::Expr Objects::readScalar(const Place &place, Type type) {
  Object &object = objectAt(place);
  if (const auto *cell = object.as<ScalarCell>()) return punned(type, cell->value);
  if (const auto *choice = object.as<Choice>())
    return structure::choose(choice->condition, readScalar(choice->ifTrue, type), readScalar(choice->ifFalse, type));
  if (const auto *elements = object.as<Elements>()) {
    const int64_t size = ir::sizeOf(elements->values[0]->type), index = place.offset.bytes / size;
    if (place.offset.terms.empty() && place.offset.bytes % size == 0 && index >= 0 &&
        index < std::ssize(elements->values))
      return punned(type, elements->values[index]);
    lessons_.assigned.insert(elements->key);
    return ir::ref(ir::makeLocal("unknown", type));
  }
  return punned(type, access(place, type));
}

PointerCell &Objects::pointerAt(const Place &place) const {
  Object &object = objectAt(place);
  if (object.as<Choice>()) emitter_.decline("chooses between pointers at run time");
  if (!object.as<PointerCell>()) emitter_.decline("keeps pointers in memory");
  return *object.as<PointerCell>();
}

Leaf Objects::readPointer(const Place &place) const {
  const PointerCell &cell = pointerAt(place);
  if (!cell.offset) return {.pointer = cell.target};
  // In a loop, an assignment further down may already have run.
  if (!cell.target) emitter_.decline("uses a pointer before it is set");
  const Offset offset{.terms = {{ir::ref(cell.offset), cell.unit}}};
  return {.pointer = Place{cell.target->object, offset, lessons_.nullable.contains(cell.key)}};
}

void Objects::write(const Place &place, QualType type, const Value &value) {
  if (std::ssize(value) != types_.countLeaves(type)) emitter_.decline("uses an assignment that is not modelled");
  const auto *memory = objectAt(place).as<Memory>();
  if (memory && !isTyped(memory->variable) && memory->variable->storage != Storage::Shared && types_.hasPadding(type))
    emitter_.decline("copies a struct with padding to memory, and nvcc may or may not write the padding");
  // One store may change what the next one reads.
  const bool several = value.size() > 1;
  const Value held = several ? emitter_.hold(value) : value;
  auto next = held.begin();
  forEachLeaf(several ? emitter_.hold(place) : place, type, [&](const Place &leaf, QualType) {
    if (next->scalar) writeScalar(leaf, next->scalar);
    if (next->pointer) writePointer(pointerAt(leaf), *next->pointer);
    ++next;
  });
}

void Objects::writeScalar(const Place &place, const ir::Expr &value) {
  Object &object = objectAt(place);
  if (const auto *cell = object.as<ScalarCell>()) {
    lessons_.assigned.insert(cell->key);
    if (cell->value->variable) emitter_.emit(ir::Assign{cell->value->variable, punned(cell->value->type, value)});
  } else if (const auto *elements = object.as<Elements>()) {
    lessons_.assigned.insert(elements->key);
  } else if (const auto *choice = object.as<Choice>()) {
    emitter_.emit(ir::If{choice->condition, emitter_.capture([&] { writeScalar(choice->ifTrue, value); }),
                         emitter_.capture([&] { writeScalar(choice->ifFalse, value); })});
  } else {
    const ir::Expr target = access(place, value->type);
    const Storage storage = target->variable->storage;
    if (storage == Storage::Table || storage == Storage::Constant) emitter_.decline("writes to a constant");
    emitter_.emit(ir::Store{target, punned(target->type, value)});
  }
}

void Objects::writePointer(PointerCell &cell, const Place &value) {
  lessons_.assigned.insert(cell.key);
  if (!cell.offset) {
    cell.target = value;
    return;
  }
  if (!value.object || value.maybeNull) lessons_.nullable.insert(cell.key);
  if (!value.object) {
    emitter_.emit(ir::Assign{cell.offset, ir::integer(Type::I64, 0)});
    return;
  }
  if (cell.target && cell.target->object != value.object && cell.home != emitter_.currentBlock())
    emitter_.decline("points one pointer at several arrays");
  cell.target = Place{value.object};
  const int64_t unit = value.offset.granule(cell.unit);
  if (unit != cell.unit) lessons_.units[cell.key] = std::gcd(lessons_.units[cell.key], unit);
  emitter_.emit(ir::Assign{cell.offset, value.offset.count(unit)});
}

ir::Expr Objects::address(const Place &place) const {
  if (!place.object) return ir::integer(Type::U64, 0);
  const auto *memory = place.object->as<Memory>();
  if (!memory || memory->variable->storage != Storage::Buffer || place.maybeNull)
    emitter_.decline("uses the address of something other than a pointer parameter as a number");
  return structure::plus(ir::ref(memory->variable), structure::convert(Type::U64, place.offset.count(1)));
}

ir::Expr Objects::isNonNull(const Place &place) const {
  if (place.maybeNull) emitter_.decline("tests a pointer that it may have set to null");
  if (!place.object) return ir::boolean(false);
  const auto *memory = place.object->as<Memory>();
  const bool isParameter = (memory && memory->variable->storage == Storage::Buffer) || place.object->as<Choice>();
  return isParameter ? structure::convert(Type::Bool, address(place)) : ir::boolean(true);
}

} // namespace warpsmith::frontend::lift

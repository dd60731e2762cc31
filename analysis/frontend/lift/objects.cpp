#include "analysis/frontend/lift/objects.h"

#include "analysis/structure/arithmetic.h"

#include <clang/AST/DeclCXX.h>

#include "analysis/frontend/lift/shapes.h"
#include <clang/Basic/SourceManager.h>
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
  if (origin.role != Role::Constant && runsCodeAtItsEnd(type)) emitter_.decline("uses an object with a destructor");
  if (initial && std::ssize(*initial) != types_.countLeaves(type))
    emitter_.decline("uses an initialiser that is not modelled");
  const void *root = origin.root ? origin.root : origin.node;
  const bool isExposed = lessons_.exposed.contains(root);
  if (isExposed && origin.role != Role::Constant) return createExposed(origin, type, initial);
  Part whole{.name = origin.name, .type = type, .root = root};
  Value words;
  const bool isFlat = isExposed || lessons_.flat.contains(root);
  if (isFlat) {
    whole.type = types_.wordsOf(type);
    whole.inArray = isExposed;
    if (initial) initial = &(words = types_.repacked(withAddresses(*initial), types_.slotsOf(type), whole.type));
  } else if (type->isRecordType() && !Types::asNarrowFloat(type) && !types_.isPacked(type)) {
    whole.whole = std::make_shared<const ir::Whole>(ir::Whole{origin.name, localShapeOf(type, types_)});
  }
  if (initial) whole.initial = {initial->data()};
  // The leaves of the two forms have nothing to do with each other.
  LeafKey key{origin.node, isFlat ? -2 : 0};
  Object *object = build(whole, origin.role, key);
  object->isArray |= isFlat;
  return {object};
}

Place Objects::createExposed(const Origin &origin, QualType type, const Value *initial) {
  const ir::Type word = types_.elementOf(types_.wordsOf(type));
  const ir::Var array = ir::makeVariable({.name = origin.name,
                                          .type = word,
                                          .storage = Storage::Private,
                                          .count = types_.sizeOf(type) / ir::sizeOf(word),
                                          .alignment = 16});
  emitter_.emit(ir::Declare{array, nullptr});
  Place place = at(ir::ref(array));
  if (initial) write(place, type, *initial);
  return place;
}

Place Objects::memory(const ir::Var &variable, const void *root) {
  return lessons_.exposed.contains(root) ? at(ir::ref(variable)) : Place{add({Memory{variable}, true, root})};
}

Place Objects::at(const ir::Expr &address) {
  if (!anywhere_)
    anywhere_ =
        add({Memory{ir::makeVariable({.name = "memory", .type = Type::U8, .storage = Storage::Anywhere})}, true});
  Place place{anywhere_};
  place.offset.add(address, 1);
  return place;
}

void Objects::flatten(const Place &place, const std::string &why) const {
  if (objectAt(place).root) lessons_.flat.insert(place.object->root);
  emitter_.decline(why);
}

Object *Objects::build(const Part &part, Role role, LeafKey &key) {
  Part inner = part;
  Object *object = nullptr;
  if (types_.isPacked(part.type)) {
    inner.type = types_.wordsOf(part.type);
    inner.whole = nullptr;
    object = build(inner, role, key);
    object->isArray = true;
  } else if (const auto *array = types_.asArray(part.type)) {
    const int64_t length = array->getSExtSize(), stride = types_.countLeaves(array->getElementType());
    if (length == 0) emitter_.decline("uses an array of no elements");
    inner = {part.name, array->getElementType(), {}, part.instances * length, true, part.root};
    for (const Leaf *first : part.initial)
      for (int64_t i = 0; i < length; ++i) inner.initial.push_back(first + i * stride);
    object = build(inner, role, key);
    object->isArray = true;
  } else if (part.type->isRecordType()) {
    object = add({buildRecord(part, role, key)});
  } else if (++key.second; !Types::isPointer(part.type)) {
    object = add(part.inArray ? buildArray(part, role, key) : Object{buildScalar(part, role, key)});
  } else if (!part.inArray) {
    object = add({buildPointer(part, role, key)});
  } else {
    if (role == Role::Constant) emitter_.decline("uses a constant array of pointers");
    Value addresses;
    for (const Leaf *leaf : part.initial) addresses.push_back(*leaf);
    addresses = withAddresses(addresses);
    inner.type = types_.context().UnsignedLongLongTy;
    for (size_t i = 0; i < addresses.size(); ++i) inner.initial[i] = &addresses[i];
    object = add(buildArray(inner, role, key));
  }
  object->root = part.root;
  return object;
}

Record Objects::buildRecord(const Part &part, Role role, LeafKey &key) {
  Record record{.size = types_.sizeOf(part.type)};
  Part inner = part;
  for (const Field &field : types_.fieldsOf(part.type)) {
    const std::string name = field.declaration->getNameAsString();
    // What a half or the like has inside is the library's business.
    const bool isHidden = name.empty() || name.starts_with("__");
    inner.name = isHidden ? part.name : part.name + "_" + llvm::StringRef(name).trim('_').str();
    inner.path = name.empty() ? part.path : part.path + "." + name;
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
      emitter_.declare({.name = part.name, .type = types_.scalar(part.type), .whole = part.whole, .path = part.path},
                       value, role == Role::Temporary || isCopy);
  if (assigned) emitter_.assigned.insert(variable);
  return {ir::ref(variable), key};
}

PointerCell Objects::buildPointer(const Part &part, Role role, const LeafKey &key) {
  PointerCell cell{.target = part.initial.empty() ? std::nullopt : part.initial[0]->pointer, .key = key};
  cell.unit = part.type->isNullPtrType() ? 1 : std::max<int64_t>(types_.sizeOf(part.type->getPointeeType()), 1);
  const bool isAddress = lessons_.raw.contains(key) || (anywhere_ && cell.target && cell.target->object == anywhere_);
  const std::string name = part.name + (isAddress ? "" : "_offset");
  if (lessons_.assigned.contains(key)) {
    if (const auto finer = lessons_.units.find(key); finer != lessons_.units.end()) cell.unit = finer->second;
    if (lessons_.raw.contains(key)) cell.unit = 1;
    cell.offset = emitter_.declare(name, Type::I64, nullptr, role == Role::Temporary);
    emitter_.assigned.insert(cell.offset);
    if (role == Role::Named) cell.home = emitter_.currentBlock();
    if (const std::optional<Place> initial = std::exchange(cell.target, std::nullopt)) writePointer(cell, *initial);
    if (lessons_.raw.contains(key)) cell.target = at(ir::integer(Type::U64, 0));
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
  if (!objectAt(place).isArray && !place.object->as<Choice>())
    flatten(place, "moves a pointer to a local variable that is not an array");
  place.offset.add(index, scale);
  return place;
}

std::pair<Place, Place> Objects::armsOf(const Place &place) const {
  const Choice &choice = *place.object->as<Choice>();
  const auto moved = [&](Place arm) {
    for (const Offset::Term &term : place.offset.terms) arm = advance(arm, term.index, term.scale);
    return advance(arm, ir::integer(Type::I64, place.offset.bytes), 1);
  };
  return {moved(choice.ifTrue), moved(choice.ifFalse)};
}

Place Objects::member(const Place &place, const clang::FieldDecl &field, int64_t byteOffset) {
  Object &object = objectAt(place);
  if (const auto *choice = object.as<Choice>()) {
    const auto [ifTrue, ifFalse] = armsOf(place);
    return either(choice->condition, member(ifTrue, field, byteOffset), member(ifFalse, field, byteOffset));
  }
  const auto *record = object.as<Record>();
  if (!record && field.isBitField()) return bitField({place.object, place.offset}, field);
  if (!record) return advance({place.object, place.offset}, ir::integer(Type::I64, byteOffset), 1);
  const auto found = record->fields.find(&Types::representative(field));
  if (found != record->fields.end() && place.offset.granule(record->size) == record->size)
    return {found->second, place.offset.rescaled(record->size, types_.sizeOf(field.getType()))};
  if (!lessons_.opensGroups && field.getQualifiedNameAsString().starts_with("cooperative_groups::")) {
    lessons_.opensGroups = true;
    emitter_.decline("uses the members of a group");
  }
  flatten(place, "reads a local struct as another type");
}

Place Objects::relative(const Place &place, int64_t byteOffset) {
  if (!place.object || place.object->as<Record>()) return place;
  return advance(place, ir::integer(Type::I64, byteOffset), 1);
}

void Objects::forEachLeaf(const Place &place, QualType type, const LeafVisitor &visit) {
  const unsigned qualifiers = type.getCVRQualifiers() & clang::Qualifiers::Volatile;
  type = types_.stored(type).withCVRQualifiers(qualifiers);
  if (const auto *array = types_.asArray(type)) {
    const QualType element = array->getElementType();
    for (int64_t i = 0; i < array->getSExtSize(); ++i)
      forEachLeaf(advance(place, ir::integer(Type::I64, i), types_.sizeOf(element)), element, visit);
  } else if (type->isRecordType()) {
    for (const Field &field : types_.fieldsOf(type))
      forEachLeaf(member(place, *field.declaration, field.byteOffset),
                  field.declaration->getType().withCVRQualifiers(qualifiers), visit);
  } else {
    visit(place, type);
  }
}

ir::Var Objects::variableAt(const Place &place) {
  const auto *memory = place.object ? place.object->as<Memory>() : nullptr;
  return memory ? memory->variable : nullptr;
}

ir::Expr Objects::access(const Place &place, Type type) {
  if (objectAt(place).as<Choice>()) return access(raw(place), type);
  const auto *memory = objectAt(place).as<Memory>();
  if (!memory) flatten(place, "reads a local struct as another type");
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
  if (const ir::Var memory = variableAt(place); memory && ir::isGlobal(memory) && types_.hasPadding(type))
    paddedSources_.push_back(access(place, Type::U8));
  Value value;
  forEachLeaf(place, type, [&](const Place &leaf, QualType leafType) {
    const bool isPointer = Types::isPointer(leafType);
    if (!isVolatile(leaf, leafType))
      value.push_back(isPointer ? readPointer(leaf) : Leaf{readScalar(leaf, types_.scalar(leafType))});
    else if (const ir::Expr seen = accessVolatile(leaf, isPointer ? Type::U64 : types_.scalar(leafType), nullptr);
             isPointer)
      value.push_back({.pointer = at(seen)});
    else
      value.push_back({seen});
    hasReadPointers |= isPointer && variableAt(leaf) && !isTyped(variableAt(leaf));
  });
  return value;
}

ir::Expr Objects::readScalar(const Place &place, Type type) {
  Object &object = objectAt(place);
  if (isPartial(place, type)) return readPartly(place, type);
  if (const auto *cell = object.as<ScalarCell>()) return punned(type, cell->value);
  if (const auto *choice = object.as<Choice>()) {
    const auto [ifTrue, ifFalse] = armsOf(place);
    return structure::choose(choice->condition, readScalar(ifTrue, type), readScalar(ifFalse, type));
  }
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

Leaf Objects::readPointer(const Place &place) {
  Object &object = objectAt(place);
  if (object.as<Choice>()) {
    const auto [ifTrue, ifFalse] = armsOf(place);
    const ir::Expr one = address(target(readPointer(ifTrue))), other = address(target(readPointer(ifFalse)));
    return {.pointer = at(structure::choose(object.as<Choice>()->condition, one, other))};
  }
  if (!object.as<PointerCell>()) return {.pointer = at(readScalar(place, Type::U64))};
  const PointerCell &cell = *object.as<PointerCell>();
  if (!cell.offset) return {.pointer = cell.target};
  // In a loop, an assignment further down may already have run.
  if (!cell.target) {
    lessons_.raw.insert(cell.key);
    emitter_.decline("uses a pointer before it is set");
  }
  const Offset offset{.terms = {{ir::ref(cell.offset), cell.unit}}};
  return {.pointer = Place{cell.target->object, offset,
                           lessons_.nullable.contains(cell.key) && !lessons_.raw.contains(cell.key)}};
}

void Objects::write(const Place &place, QualType type, const Value &value) {
  if (std::ssize(value) != types_.countLeaves(type)) emitter_.decline("uses an assignment that is not modelled");
  requireNoPadding(place, type);
  // One store may change what the next one reads.
  const bool several = value.size() > 1;
  const Value held = several ? emitter_.hold(value) : value;
  auto next = held.begin();
  forEachLeaf(several ? emitter_.hold(place) : place, type, [&](const Place &leaf, QualType leafType) {
    if (isVolatile(leaf, leafType) && (next->scalar || next->pointer))
      accessVolatile(leaf, next->scalar ? next->scalar->type : Type::U64, withAddresses({*next})[0].scalar);
    else if (next->scalar)
      writeScalar(leaf, next->scalar);
    else if (next->pointer)
      writePointer(leaf, *next->pointer);
    ++next;
  });
}

/// nvcc may or may not copy padding. That makes no difference where a struct goes back to where it came from, or is a
/// library's own and has none that was ever set.
void Objects::requireNoPadding(const Place &place, QualType type) {
  const ir::Var memory = variableAt(place);
  if (!memory || !ir::isGlobal(memory) || !types_.hasPadding(type)) return;
  const ir::Expr target = access(place, Type::U8);
  const auto isLocal = [](const ir::Expr &node) {
    return node->variable && node->variable->storage == Storage::Private;
  };
  if (ir::anyNode(target, isLocal) && !ir::hasLoad(target->operands[0])) return;
  const clang::Decl *record = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
  const bool isLibrarys = types_.context().getSourceManager().isInSystemHeader(record->getLocation());
  if ((paddedSources_.empty() && !isLibrarys) ||
      !llvm::all_of(paddedSources_, [&](const ir::Expr &source) { return ir::same(source, target); }))
    emitter_.decline("copies a struct with padding to memory, and nvcc may or may not write the padding");
}

void Objects::writeScalar(const Place &place, const ir::Expr &value) {
  Object &object = objectAt(place);
  if (isPartial(place, value->type)) return writePartly(place, value);
  if (const auto *cell = object.as<ScalarCell>()) {
    lessons_.assigned.insert(cell->key);
    if (cell->value->variable) emitter_.emit(ir::Assign{cell->value->variable, punned(cell->value->type, value)});
  } else if (const auto *elements = object.as<Elements>()) {
    lessons_.assigned.insert(elements->key);
  } else if (const auto *choice = object.as<Choice>()) {
    emitter_.emit(ir::If{choice->condition, emitter_.capture([&] { writeScalar(armsOf(place).first, value); }),
                         emitter_.capture([&] { writeScalar(armsOf(place).second, value); })});
  } else {
    const ir::Expr target = access(place, value->type);
    const Storage storage = target->variable->storage;
    if (storage == Storage::Table || storage == Storage::Constant) emitter_.decline("writes to a constant");
    emitter_.emit(ir::Store{target, punned(target->type, value)});
  }
}

void Objects::writePointer(const Place &place, const Place &value) {
  Object &object = objectAt(place);
  if (auto *cell = object.as<PointerCell>()) return writePointer(*cell, value);
  const auto *choice = object.as<Choice>();
  if (!choice) return writeScalar(place, address(value));
  emitter_.emit(ir::If{choice->condition, emitter_.capture([&] { writePointer(armsOf(place).first, value); }),
                       emitter_.capture([&] { writePointer(armsOf(place).second, value); })});
}

void Objects::writePointer(PointerCell &cell, Place value) {
  lessons_.assigned.insert(cell.key);
  if (!cell.offset) {
    cell.target = value;
    return;
  }
  if (lessons_.raw.contains(cell.key)) value = raw(value);
  if (!value.object || value.maybeNull) lessons_.nullable.insert(cell.key);
  const bool changesObject =
      value.object && cell.target && cell.target->object != value.object && cell.home != emitter_.currentBlock();
  if (changesObject || (value.object && value.object->as<Choice>()) || (!value.object && lessons_.testsNull)) {
    lessons_.raw.insert(cell.key);
    emitter_.decline("points one pointer at several arrays");
  }
  if (!value.object) {
    emitter_.emit(ir::Assign{cell.offset, ir::integer(Type::I64, 0)});
    return;
  }
  cell.target = Place{value.object};
  const int64_t unit = value.offset.granule(cell.unit);
  if (unit != cell.unit) lessons_.units[cell.key] = std::gcd(lessons_.units[cell.key], unit);
  emitter_.emit(ir::Assign{cell.offset, value.offset.count(unit)});
}

ir::Expr Objects::address(const Place &place) const {
  if (!place.object) return ir::integer(Type::U64, 0);
  if (place.maybeNull) {
    lessons_.testsNull = true;
    emitter_.decline("tests a pointer that it may have set to null");
  }
  if (const auto *choice = place.object->as<Choice>()) {
    const auto [ifTrue, ifFalse] = armsOf(place);
    return structure::choose(choice->condition, address(ifTrue), address(ifFalse));
  }
  const ir::Var memory = variableAt(place);
  if (!memory || (!ir::isGlobal(memory) && memory->storage != Storage::Constant &&
                  !(memory->storage == Storage::Table && lessons_.exposed.contains(place.object->root)))) {
    if (place.object->root) lessons_.exposed.insert(place.object->root);
    emitter_.decline("uses the address of a variable as a number");
  }
  const ir::Expr offset = structure::convert(Type::U64, place.offset.count(1));
  return memory->storage == Storage::Anywhere ? offset : structure::plus(ir::ref(memory), offset);
}

Value Objects::withAddresses(Value value) const {
  for (Leaf &leaf : value)
    if (leaf.pointer) leaf = {address(*leaf.pointer)};
  return value;
}

ir::Expr Objects::isNonNull(const Place &place) const {
  if (!place.object) return ir::boolean(false);
  if (const auto *choice = place.object->as<Choice>(); choice && !place.maybeNull)
    return structure::choose(choice->condition, isNonNull(choice->ifTrue), isNonNull(choice->ifFalse));
  const ir::Var memory = variableAt(place);
  const bool mayBeNull =
      place.maybeNull || (memory && (memory->storage == Storage::Buffer || memory->storage == Storage::Anywhere));
  return mayBeNull ? structure::convert(Type::Bool, address(place)) : ir::boolean(true);
}

} // namespace warpsmith::frontend::lift

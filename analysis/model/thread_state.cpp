#include "analysis/model/thread_state.h"

#include <algorithm>

namespace warpsmith::model {
namespace {

using namespace ir;

/// Made-up addresses of arrays have one of these tags, and the array's id above its offset.
constexpr uint64_t kOtherTag = 2, kSharedTag = 3;
constexpr int kTagShift = 62, kIdShift = 36;

uint64_t addressOf(const Var &array) {
  return ((array->storage == Storage::Shared ? kSharedTag : kOtherTag) << kTagShift) + (array->id << kIdShift);
}

uint64_t hashOf(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// Ordinary data: a fraction, any byte, or an integer that would do as an index.
Scalar standIn(Type type, uint64_t hash) {
  const auto small = static_cast<int64_t>(mix(hash, 2) % 65536);
  if (isFloat(type)) return Scalar::ofFloat(type, static_cast<double>(small + 1) / 65537);
  return Scalar::ofInteger(type, type == Type::Bool ? small % 2 : small);
}

Value constantValue(Scalar scalar) {
  return {scalar, Knowledge::Constant, mix(scalar.bits, static_cast<uint64_t>(scalar.type))};
}

/// The integer functions that indices are often computed with.
std::optional<Scalar> foldCall(const Node &call, std::span<const Scalar> arguments) {
  if (!isInteger(call.type) || arguments.empty()) return std::nullopt;
  const int64_t first = arguments.front().bits, last = arguments.back().bits;
  if (call.name == "abs") return Scalar::ofInteger(call.type, first < 0 && first != INT64_MIN ? -first : first);
  if (call.name == "__mul24" || call.name == "__umul24")
    return Scalar::ofInteger(call.type, static_cast<int64_t>(static_cast<uint64_t>(first) * last));
  return std::nullopt;
}

} // namespace

uint64_t sharedArrayAt(uint64_t address) {
  return address >> kTagShift == kSharedTag ? (address - (kSharedTag << kTagShift)) >> kIdShift : 0;
}

uint64_t mix(uint64_t a, uint64_t b) {
  uint64_t hash = (a + 0x9e3779b97f4a7c15) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 31) ^ b) * 0x94d049bb133111eb;
  return hash ^ (hash >> 29);
}

ThreadState::ThreadState(const Sample &sample, const Point &thread, const TraceOptions &options)
    : sample_(sample), thread_(thread), compiled_(options.compiled), followsShared_(options.followsShared) {
  for (const auto &[parameter, scalar] : sample.values) set(parameter, {scalar, Knowledge::Known, freshSymbol()});
}

Value ThreadState::get(const Var &variable) const {
  const auto found = scalars_.find(variable.get());
  if (found != scalars_.end()) return found->second;
  if (followsShared_ && variable->storage == Storage::Shared)
    return constantValue({Type::U64, static_cast<int64_t>(addressOf(variable))});
  return {standIn(isMemory(variable) ? Type::U64 : variable->type, 0), Knowledge::Foreign, variable->id};
}

void ThreadState::declareArray(const Var &array) {
  Array &elements = arrays_[array.get()];
  elements.clear();
  int64_t offset = 0;
  for (const Scalar &element : array->initial) {
    elements[offset] = constantValue(element);
    offset += sizeOf(array->type);
  }
}

void ThreadState::blur(const Var &variable, Knowledge knowledge) {
  const auto blurValue = [&](Value &value) {
    value.knowledge = std::max(value.knowledge, knowledge);
    value.symbol = freshSymbol();
  };
  if (variable->storage == Storage::Private) {
    if (knowledge >= Knowledge::Data) arrays_[variable.get()].clear();
  } else if (const auto found = scalars_.find(variable.get()); found != scalars_.end()) {
    blurValue(found->second);
  }
}

Value ThreadState::evaluate(const Expr &expr) {
  ++steps_;
  switch (expr->op) {
  case Op::Constant: return constantValue(expr->value);
  case Op::Variable: return get(expr->variable);
  case Op::ThreadIdx:
  case Op::BlockIdx:
  case Op::BlockDim:
  case Op::GridDim: return builtin(*expr);
  case Op::Load: return load(*expr);
  case Op::LogicalAnd:
  case Op::LogicalOr:
  case Op::Select: return choose(*expr);
  default: return compute(*expr);
  }
}

void ThreadState::count(const Node &node, const Value &result, bool lastOperandConstant) {
  if (compiled_ && result.knowledge != Knowledge::Constant && isFirstUse(result.symbol))
    trace.operations.push_back({&node, lastOperandConstant, context.weight});
}

Value ThreadState::builtin(const Node &node) {
  const int64_t size = sample_.block.at(node.dimension), coordinate = thread_.at(node.dimension);
  int64_t number = size;
  if (node.op == Op::ThreadIdx) number = coordinate % size;
  if (node.op == Op::BlockIdx) number = coordinate / size;
  if (node.op == Op::GridDim) number = sample_.grid.at(node.dimension);
  const Value value{Scalar::ofInteger(Type::U32, number), Knowledge::Known,
                    mix(static_cast<uint64_t>(node.op), node.dimension + 100)};
  count(node, value, false);
  return value;
}

Value ThreadState::compute(const Node &node) {
  std::array<Scalar, 4> scalars;
  Value result{{}, Knowledge::Constant, static_cast<uint64_t>(node.op) * 16 + static_cast<uint64_t>(node.type)};
  if (node.op == Op::Call) result.symbol = std::hash<std::string>()(node.name + node.code);
  uint64_t identity = result.symbol;
  size_t arity = 0;
  bool lastConstant = false;
  for (const Expr &operand : node.operands) {
    const Value value = evaluate(operand);
    if (arity < scalars.size()) scalars.at(arity++) = value.scalar;
    result.knowledge = std::max(result.knowledge, value.knowledge);
    result.symbol = mix(result.symbol, value.symbol);
    identity = identity * 1000003 + value.scalar.bits;
    lastConstant = value.knowledge == Knowledge::Constant;
  }
  const auto operands = std::span(scalars).first(arity);
  const auto folded = node.op == Op::Call ? foldCall(node, operands) : fold(node, operands);
  count(node, result, lastConstant);
  if (!folded) {
    trace.undefined |= result.known() && context.certain && (node.op == Op::Div || node.op == Op::Rem);
    result.knowledge = std::max(result.knowledge, Knowledge::Data);
  }
  result.scalar = folded ? *folded : standIn(node.type, identity);
  return result.knowledge == Knowledge::Constant ? constantValue(result.scalar) : result;
}

Value ThreadState::choose(const Node &node) {
  const Value condition = evaluate(node.operands[0]);
  const bool holds = condition.scalar.bits != 0;
  // `a && b` is `a ? b : a`, and `a || b` is `a ? a : b`.
  const auto side = [&](bool truth) {
    if (node.op == Op::Select) return evaluate(node.operands[truth ? 1 : 2]);
    return truth == (node.op == Op::LogicalAnd) ? evaluate(node.operands[1]) : condition;
  };
  const bool wasCertain = context.certain;
  context.certain &= condition.known();
  Value result = side(holds);
  if (!condition.known()) result.knowledge = std::max(result.knowledge, side(!holds).knowledge);
  context.certain = wasCertain;
  if (condition.knowledge == Knowledge::Constant) return result;
  result.knowledge = std::max(result.knowledge, condition.knowledge);
  result.symbol = mix(mix(condition.symbol, result.symbol), static_cast<uint64_t>(node.op));
  count(node, result, false);
  return result;
}

Access ThreadState::locate(const Node &site, const Value &index, AccessKind kind) const {
  const Var &memory = site.variable;
  const uint64_t offset = static_cast<uint64_t>(index.scalar.bits) * site.unit;
  const auto buffer = scalars_.find(memory.get());
  const uint64_t base = buffer != scalars_.end() ? buffer->second.scalar.bits : addressOf(memory);
  return {.site = &site,
          .location = site.location && site.location->line != 0 ? site.location.get() : &context.stmt->location,
          .kind = kind,
          .offset = static_cast<int64_t>(offset),
          .address = memory->storage == Storage::Anywhere ? offset : base + offset,
          .bytes = sizeOf(site.type),
          .index = index.knowledge,
          .certain = context.certain,
          .weight = context.weight,
          .position = mix(mix(hashOf(&site), hashOf(context.stmt)), context.iteration + static_cast<uint64_t>(kind)),
          .barriers = barriers_,
          .warpSyncs = warpSyncs_};
}

Value ThreadState::read(const Node &site, const Access &access) const {
  const Variable &memory = *site.variable;
  std::optional<Value> held;
  if (const auto array = arrays_.find(&memory); array != arrays_.end()) {
    if (const auto element = array->second.find(access.offset); element != array->second.end()) held = element->second;
  } else if (memory.storage == Storage::Table) {
    const auto element = static_cast<size_t>(access.offset / sizeOf(memory.type));
    if (element < memory.initial.size()) held = constantValue(memory.initial[element]);
  }
  if (held && held->scalar.type == site.type) return *held;
  const bool fromLaunch = sharedArrayAt(access.address) == 0 && memory.storage != Storage::Private;
  return {standIn(site.type, access.address), fromLaunch ? Knowledge::Data : Knowledge::Foreign, 0};
}

Value ThreadState::load(const Node &node) {
  const Value index = evaluate(node.operands[0]);
  const Access access = locate(node, index, AccessKind::Read);
  const Var &memory = node.variable;
  Value value = read(node, access);
  value.knowledge = std::max(value.knowledge, index.knowledge);
  if (value.knowledge == Knowledge::Constant) return value;
  const uint64_t version = memory->isRestrict ? 0 : versions_.at(static_cast<size_t>(memory->storage));
  value.symbol = mix(mix(memory->id, version), mix(index.symbol, node.unit));
  if (isFirstUse(value.symbol)) trace.accesses.push_back(access);
  return value;
}

void ThreadState::write(const Access &access, const Value &value) {
  const Var &memory = access.variable();
  ++versions_.at(static_cast<size_t>(memory->storage));
  if (memory->storage != Storage::Private) return;
  Array &elements = arrays_[memory.get()];
  const bool whole = access.index <= Knowledge::Known && access.site->type == memory->type;
  if (whole)
    elements[access.offset] = value;
  else
    elements.clear();
}

void ThreadState::store(const Expr &target, const Value &value) {
  Access access = locate(*target, evaluate(target->operands[0]), AccessKind::Write);
  access.value = value;
  write(access, value);
  trace.accesses.push_back(access);
}

void ThreadState::transfer(const Transfer &transfer) {
  const AccessKind kind = transfer.toMemory ? AccessKind::Write : AccessKind::Read;
  Access access = locate(*transfer.memory, evaluate(transfer.memory->operands[0]), kind);
  access.value.knowledge = Knowledge::Foreign;
  const Var &changed = transfer.toMemory ? transfer.memory->variable : transfer.registers->variable;
  ++versions_.at(static_cast<size_t>(changed->storage));
  if (!transfer.toMemory) blur(changed, Knowledge::Data);
  const int total = transfer.count * sizeOf(transfer.memory->type);
  for (int done = 0; done < total; done += access.bytes) {
    access.bytes = std::clamp(transfer.width, 1, total - done);
    trace.accesses.push_back(access);
    access.offset += access.bytes;
    access.address += access.bytes;
    access.position = mix(access.position, 1);
  }
  // Unaligned words are shifted into place.
  if (!transfer.aligned) trace.control += context.weight * (2 + total / 4.0);
}

void ThreadState::synchronize(const Effect &effect) {
  const bool mayWait = effect.kind == EffectKind::Opaque && effect.target && !followsShared_;
  if (effect.kind == EffectKind::Barrier || mayWait) ++barriers_;
  if (effect.kind == EffectKind::Barrier || effect.kind == EffectKind::Warp) ++warpSyncs_;
}

void ThreadState::perform(const Effect &effect) {
  std::vector<Value> arguments;
  for (const Expr &argument : effect.arguments) arguments.push_back(evaluate(argument));
  if (followsShared_ && effect.name == kVolatileAccess) {
    Access &access = trace.accesses.emplace_back(
        locate(*effect.target, arguments[0], effect.outputs > 0 ? AccessKind::Read : AccessKind::Write));
    access.address = arguments[0].scalar.bits;
    access.value = arguments[1];
  } else if (effect.kind == EffectKind::Atomic) {
    trace.accesses.push_back(locate(*effect.target, evaluate(effect.target->operands[0]), AccessKind::Atomic));
  } else {
    trace.control += context.weight;
  }
  for (const Expr &place : effect.assigned()) blur(place->variable, Knowledge::Foreign);
  synchronize(effect);
  for (const Storage storage : {Storage::Buffer, Storage::Device, Storage::Shared, Storage::Anywhere})
    ++versions_.at(static_cast<size_t>(storage));
  if (effect.result) set(effect.result, {standIn(effect.result->type, steps_), Knowledge::Foreign, freshSymbol()});
}

} // namespace warpsmith::model

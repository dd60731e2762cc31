#include "testsuite/interpreter/machine.h"

#include "analysis/ir/walk.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>
#include <unordered_map>

namespace warpsmith::rewrite::test {
namespace {

using namespace ir;

constexpr size_t kAllocationBytes = 1 << 16;
/// The address of an array that is no buffer has this bit, and its id above its offset.
constexpr uint64_t kArrayBit = uint64_t{1} << 62, kArraySpacing = 1 << 24;

using Arrays = std::unordered_map<uint64_t, std::vector<uint8_t>>;

void encode(Scalar value, uint8_t *bytes) { std::memcpy(bytes, &value.bits, sizeOf(value.type)); }

/// As the output's `divide_` functions do it, each with only the limits that it has.
float divideByReciprocal(const std::string &name, float dividend, float divisor) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  float rough = dividend * (1 / divisor);
  if (name != kDivideWhole) rough = std::fmax(rough, -kLargest);
  if (name == kDivideAny) rough = std::fmin(rough, kLargest);
  return std::fma(-std::fma(divisor, rough, -dividend), 1 / divisor, rough);
}

Scalar callFunction(const Node &call, const std::vector<Scalar> &arguments) {
  const auto is = [&](std::string_view stem) { return call.name.starts_with(stem); };
  const auto whole = [&](int64_t value) { return Scalar::ofInteger(call.type, value); };
  const int64_t a = arguments.front().bits, b = arguments.at(arguments.size() > 1 ? 1 : 0).bits;
  const auto halves = [&](auto pick) { return whole(pick(a & 0xffff, b & 0xffff) | pick(a >> 16, b >> 16) << 16); };
  if (is("__float_as_")) return whole(std::bit_cast<int32_t>(static_cast<float>(arguments[0].asDouble())));
  if (is("__double_as_")) return whole(std::bit_cast<int64_t>(arguments[0].asDouble()));
  if (is("__int_as_") || is("__uint_as_") || is("__longlong_as_")) return Scalar::ofBytes(call.type, &a);
  if (is("abs")) return whole(std::abs(a));
  if (is("__umul24")) return whole((a & 0xffffff) * (b & 0xffffff));
  if (is("__mul24")) return whole((a << 40 >> 40) * (b << 40 >> 40));
  if (is("__vminu2")) return halves(std::ranges::min);
  if (is("__vmaxu2")) return halves(std::ranges::max);
  const auto bytes = [&](auto combine) {
    int64_t word = 0;
    for (int shift = 0; shift < 32; shift += 8) word |= int64_t{combine(a >> shift & 0xff, b >> shift & 0xff)} << shift;
    return whole(word);
  };
  if (is("__vseteq4")) return bytes(std::equal_to());
  if (is("__vsetne4")) return bytes(std::not_equal_to());
  if (is("__vabsdiffu4")) return bytes([](int64_t x, int64_t y) { return std::abs(x - y); });
  if (is("__byte_perm")) {
    int64_t picked = 0;
    for (int byte = 0; byte < 4; ++byte)
      picked |= ((a | b << 32) >> 8 * (arguments[2].bits >> 4 * byte & 7) & 0xff) << 8 * byte;
    return whole(picked);
  }
  if (is("__umulhi")) return whole(static_cast<int64_t>(static_cast<uint64_t>(a) * b >> 32));
  if (is("__funnelshift_lc"))
    return whole(
        static_cast<int64_t>(static_cast<uint64_t>(a | b << 32) << std::min<int64_t>(arguments[2].bits, 32) >> 32));
  if (is("__funnelshift_rc"))
    return whole(static_cast<int64_t>(static_cast<uint64_t>(a | b << 32) >> std::min<int64_t>(arguments[2].bits, 32)));
  if (is("__dp4a")) {
    const auto byteOf = [&](int64_t word, int at) {
      return Scalar::ofInteger(isSigned(call.type) ? Type::I8 : Type::U8, word >> 8 * at).bits;
    };
    int64_t sum = arguments[2].bits;
    for (int at = 0; at < 4; ++at) sum += byteOf(a, at) * byteOf(b, at);
    return whole(sum);
  }
  const double x = arguments.front().asDouble(), y = arguments.back().asDouble();
  if (is("fmin") || is("fmax")) return Scalar::ofFloat(call.type, is("fmin") ? std::fmin(x, y) : std::fmax(x, y));
  if (is(kDivideDoubles)) return Scalar::ofFloat(call.type, x / y); // lit/passes/quotients.cu runs the helper itself
  if (is("divide_"))
    return Scalar::ofFloat(call.type, divideByReciprocal(call.name, static_cast<float>(x), static_cast<float>(y)));
  if (is(kSaturate)) return whole(static_cast<int64_t>(std::fmin(std::fmax(x, 0), UINT8_MAX)));
  if (is("copysign")) return Scalar::ofFloat(call.type, std::copysign(x, y));
  if (is("pow")) return Scalar::ofFloat(call.type, std::pow(x, y));
  // These two keep the narrower domains that they have on a GPU.
  if (is("__powf")) return Scalar::ofFloat(call.type, std::exp2(y * std::log2(x)));
  if (is("__fdividef")) return Scalar::ofFloat(call.type, std::abs(y) > 0x1p126 ? x * 0 : x / y);
  if (isPairedCall(call)) return Scalar::ofFloat(call.type, is(kPairedSine) ? std::sin(x) : std::cos(x));
  if (is("rsqrt")) return Scalar::ofFloat(call.type, 1 / std::sqrt(x));
  static const std::map<std::string, double (*)(double)> kOfOne{
      {"exp", std::exp},   {"log", std::log},   {"sin", std::sin},  {"cos", std::cos},
      {"tanh", std::tanh}, {"sqrt", std::sqrt}, {"fabs", std::fabs}};
  for (const auto &[stem, function] : kOfOne)
    if (is(stem) || is("__" + stem)) return Scalar::ofFloat(call.type, function(x));
  throw Error("the interpreter has no function " + call.name);
}

struct Thread {
  const Sample &sample;
  Memory &memory;
  const Textures &textures;
  Arrays &shared;
  std::array<uint32_t, 3> block, thread;
  std::unordered_map<uint64_t, Scalar> scalars;
  Arrays arrays;
  std::unordered_map<uint64_t, Var> addressed;

  uint8_t *global(uint64_t address, int bytes, int alignment) {
    if (address % alignment != 0) throw Error("an access is misaligned");
    const ir::Allocation *range = sample.allocationAt(address);
    if (!range || address + bytes > range->address + memory.at(range->address).bytes.size())
      throw Error("an access is out of bounds");
    Allocation &allocation = memory.at(range->address);
    const auto offset = static_cast<int64_t>(address - range->address);
    allocation.low = std::min(allocation.low, offset);
    allocation.high = std::max(allocation.high, offset + bytes);
    return &allocation.bytes[offset];
  }

  int64_t offsetOf(const Expr &access) { return value(access->operands[0]).bits * access->unit; }

  uint8_t *place(const Expr &access, int count = 1, int alignment = 1) {
    Var variable = access->variable;
    int64_t offset = offsetOf(access);
    const int bytes = count * sizeOf(access->type);
    if (variable->storage == Storage::Buffer) offset += sample.values.at(variable).bits;
    if (isGlobal(variable) && (offset & kArrayBit) == 0)
      return global(offset, bytes, std::max(alignment, sizeOf(access->type)));
    if (isGlobal(variable)) {
      variable = addressed.at((offset - kArrayBit) / kArraySpacing);
      offset %= kArraySpacing;
    }
    const int size = sizeOf(variable->type);
    std::vector<uint8_t> &array = (variable->storage == Storage::Private ? arrays : shared)[variable->id];
    if (array.empty()) {
      array.resize(variable->count > 0 ? variable->count * size : sample.sharedBytes, 0x7b);
      for (size_t i = 0; i < variable->initial.size(); ++i) encode(variable->initial[i], &array[i * size]);
    }
    if (offset < 0 || offset + bytes > std::ssize(array)) throw Error("an access is outside " + variable->name);
    return &array[offset];
  }

  Scalar fetch(const Node &call) {
    const ConcreteTexture &texture = textures.at(call.operands[0]->variable);
    const auto along = [&](size_t operand, uint64_t extent) {
      const double at = value(call.operands[operand]).asDouble();
      return static_cast<uint64_t>(texture.pitch == 0 ? at : std::clamp(at, 0.0, static_cast<double>(extent - 1)));
    };
    const int size = sizeOf(call.type);
    const uint64_t row = texture.pitch == 0 ? 0 : along(2, texture.height) * texture.pitch;
    return Scalar::ofBytes(call.type, global(texture.address + row + along(1, texture.width) * size, size, size));
  }

  std::optional<Scalar> leaf(const Expr &node) {
    if (node->op == Op::Load) return Scalar::ofBytes(node->type, place(node));
    if (node->name.starts_with("tex")) return fetch(*node);
    if (node->op == Op::Call) {
      std::vector<Scalar> arguments;
      for (const Expr &operand : node->operands) arguments.push_back(value(operand));
      return callFunction(*node, arguments);
    }
    if (node->op == Op::ThreadIdx || node->op == Op::BlockIdx)
      return Scalar::ofInteger(Type::U32, (node->op == Op::ThreadIdx ? thread : block).at(node->dimension));
    if (node->variable && isMemory(node->variable) && !isGlobal(node->variable)) {
      addressed[node->variable->id] = node->variable;
      return Scalar::ofInteger(Type::U64, static_cast<int64_t>(kArrayBit + node->variable->id * kArraySpacing));
    }
    const auto local = node->variable ? scalars.find(node->variable->id) : scalars.end();
    return local != scalars.end() ? local->second : evaluate(node, sample);
  }

  Scalar value(const Expr &expr) {
    const auto result = evaluate(expr, [this](const Expr &node) { return leaf(node); });
    if (!result) throw Error("an expression has no value");
    return *result;
  }

  bool execute(const Declare &declare) {
    arrays.erase(declare.variable->id);
    scalars[declare.variable->id] = declare.value ? value(declare.value) : Scalar{declare.variable->type, 0};
    return true;
  }

  bool execute(const Assign &assign) { return execute(Declare{assign.variable, assign.value}); }

  bool execute(const Store &store) {
    const Scalar stored = value(store.value);
    encode(stored, place(store.target));
    return true;
  }

  bool execute(const If &branch) { return execute(value(branch.condition).bits ? branch.then : branch.otherwise); }

  bool execute(const For &loop) { return execute(asWhile(loop)); }

  bool execute(const While &loop) {
    while (value(loop.condition).bits && execute(loop.body)) continue;
    return true;
  }

  static bool execute(const Break & /*unused*/) { return false; }

  bool execute(const Effect &atomic) {
    static const std::map<std::string, Op> kOperations{
        {"atomicAdd", Op::Add}, {"atomicSub", Op::Sub}, {"atomicMin", Op::Min}, {"atomicMax", Op::Max},
        {"atomicAnd", Op::And}, {"atomicOr", Op::Or},   {"atomicXor", Op::Xor}};
    if (atomic.result) execute(Assign{atomic.result, atomic.target});
    if (atomic.name == "atomicCAS")
      return execute(If{eq(atomic.target, atomic.arguments[0]), {Stmt{Store{atomic.target, atomic.arguments[1]}}}, {}});
    const auto flushed = [&](const Expr &number) {
      if (number->type != Type::F32 || !isGlobalAccess(atomic.target)) return number;
      const auto real = static_cast<float>(value(number).asDouble());
      return std::fpclassify(real) == FP_SUBNORMAL ? constant(Scalar::ofFloat(Type::F32, real * 0)) : number;
    };
    const Expr updated = binary(kOperations.at(atomic.name), flushed(atomic.target), flushed(atomic.arguments[0]));
    return execute(Store{atomic.target, flushed(updated)});
  }

  bool execute(const Transfer &transfer) {
    const int bytes = transfer.count * sizeOf(transfer.memory->type);
    uint8_t *registers = place(transfer.registers, transfer.count);
    uint8_t *outside = place(transfer.memory, transfer.count, transfer.aligned ? transfer.width : 1);
    if (!transfer.aligned && !transfer.toMemory) {
      // A shifted load reads as many words as the worst alignment needs.
      const uint64_t address = sample.values.at(transfer.memory->variable).bits + offsetOf(transfer.memory);
      global(address / 4 * 4, (bytes + 6) / 4 * 4, 4);
    }
    std::memcpy(transfer.toMemory ? outside : registers, transfer.toMemory ? registers : outside, bytes);
    return true;
  }

  /// False after a Break.
  bool execute(const Block &statements) {
    return std::ranges::all_of(statements, [&](const Stmt &stmt) {
      return std::visit([&](const auto &node) { return execute(node); }, stmt.node);
    });
  }
};

bool isCollective(const Stmt &stmt) { return stmt.as<Effect>() && stmt.as<Effect>()->kind != EffectKind::Atomic; }

/// Runs a block's threads so that each finishes a statement before any starts the next, which is all that a barrier
/// asks for.
class Lockstep {
public:
  explicit Lockstep(std::vector<Thread> &threads) : threads_(threads) {}

  using Ranks = std::vector<size_t>;

  /// Returns the threads that did not break.
  Ranks run(const Block &block, Ranks active) {
    for (const Stmt &stmt : block) {
      const Block alone{stmt};
      if (active.empty()) break;
      if (!anyStmt(alone, isCollective)) {
        std::erase_if(active, [&](size_t rank) { return !threads_[rank].execute(alone); });
      } else if (const auto *branch = stmt.as<If>()) {
        const Ranks others = passing(negate(branch->condition), active);
        active = run(branch->then, passing(branch->condition, active));
        std::ranges::copy(run(branch->otherwise, others), std::back_inserter(active));
        std::ranges::sort(active);
      } else if (const auto *loop = stmt.as<For>()) {
        run(asWhile(*loop), active);
      } else if (const auto *repeated = stmt.as<While>()) {
        for (Ranks left = active; !(left = passing(repeated->condition, left)).empty();)
          left = run(repeated->body, left);
      } else if (const Effect &effect = *stmt.as<Effect>(); effect.kind == EffectKind::Barrier) {
        meet(effect, active);
      } else if (effect.result && !effect.name.starts_with("__shfl")) {
        vote(effect, active);
      } else if (effect.result) {
        shuffle(effect, active);
      }
    }
    return active;
  }

private:
  Ranks passing(const Expr &condition, Ranks ranks) {
    std::erase_if(ranks, [&](size_t rank) { return threads_[rank].value(condition).bits == 0; });
    return ranks;
  }

  void meet(const Effect &barrier, const Ranks &active) {
    if (active.size() != threads_.size()) throw Error("a thread misses a barrier");
    if (!barrier.result) return;
    const bool all = passing(barrier.arguments[0], active) == active;
    for (Thread &thread : threads_) thread.scalars[barrier.result->id] = Scalar::ofInteger(Type::I32, all);
  }

  void vote(const Effect &effect, const Ranks &active) {
    const auto lanesOf = [](const Ranks &ranks, size_t warp) {
      uint32_t lanes = 0;
      for (const size_t rank : ranks) lanes |= rank / 32 == warp ? 1U << rank % 32 : 0;
      return lanes;
    };
    const bool asksWho = effect.name == "__activemask";
    const Ranks agreeing = asksWho ? active : passing(effect.arguments[1], active);
    for (const size_t rank : active) {
      const uint32_t present = lanesOf(active, rank / 32), lanes = lanesOf(agreeing, rank / 32);
      if (!asksWho && threads_[rank].value(effect.arguments[0]).bits != present)
        throw Error("a vote's mask is not its lanes");
      const bool holds = effect.name == "__all_sync" ? lanes == present : lanes != 0;
      const bool givesLanes = asksWho || effect.name == "__ballot_sync";
      threads_[rank].scalars[effect.result->id] = Scalar::ofInteger(effect.result->type, givesLanes ? lanes : holds);
    }
  }

  void shuffle(const Effect &effect, const Ranks &active) {
    const auto isActive = [&](size_t rank) { return std::ranges::binary_search(active, rank); };
    for (const size_t rank : active) {
      Thread &thread = threads_[rank];
      const size_t lane = rank % 32, mask = thread.value(effect.arguments[0]).bits,
                   distance = thread.value(effect.arguments[2]).bits;
      const auto comesAlong = [&](size_t other) {
        return isActive(other) && threads_[other].value(effect.arguments[0]).bits == static_cast<int64_t>(mask);
      };
      for (size_t other = 0; other < 32; ++other)
        if ((mask >> other & 1) != comesAlong(rank - lane + other)) throw Error("a shuffle's mask is not its lanes");
      const size_t source = effect.name == "__shfl_sync"       ? distance
                            : effect.name == "__shfl_xor_sync" ? lane ^ distance
                            : effect.name == "__shfl_up_sync"  ? lane - distance
                                                               : lane + distance;
      const size_t partner = source < 32 ? rank - lane + source : rank;
      thread.scalars[effect.result->id] =
          comesAlong(partner) ? threads_[partner].value(effect.arguments[1]) : Scalar{effect.result->type, 0x7b7b7b};
    }
  }

  std::vector<Thread> &threads_;
};

std::vector<std::array<uint32_t, 3>> pointsOf(const std::array<uint32_t, 3> &size) {
  std::vector<std::array<uint32_t, 3>> points;
  for (uint32_t rank = 0; rank < size[0] * size[1] * size[2]; ++rank)
    points.push_back({rank % size[0], rank / size[0] % size[1], rank / size[0] / size[1]});
  return points;
}

} // namespace

Memory randomMemory(const Kernel &kernel, const Sample &sample) {
  std::minstd_rand random;
  Memory memory;
  for (const Var &parameter : kernel.parameters) {
    if (!isMemory(parameter)) continue;
    std::vector<uint8_t> &bytes = memory[sample.allocationAt(sample.values.at(parameter).bits)->address].bytes;
    bytes.resize(kAllocationBytes);
    const Type type = parameter->type;
    for (size_t at = 0; at < bytes.size(); at += sizeOf(type)) {
      const auto number = static_cast<int>(random() >> 8 & 0xff);
      encode(isFloat(type) ? Scalar::ofFloat(type, number - 100) : Scalar::ofInteger(type, number), &bytes[at]);
    }
  }
  return memory;
}

void run(const Kernel &kernel, const Sample &sample, Memory &memory, const Textures &textures) {
  for (const auto &block : pointsOf(sample.grid)) {
    Arrays shared;
    std::vector<Thread> threads;
    for (const auto &thread : pointsOf(sample.block))
      threads.push_back({sample, memory, textures, shared, block, thread});
    Lockstep::Ranks all(threads.size());
    std::iota(all.begin(), all.end(), 0);
    Lockstep(threads).run(kernel.body, all);
  }
}

} // namespace warpsmith::rewrite::test

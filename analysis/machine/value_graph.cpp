#include "analysis/machine/value_graph.h"

#include "analysis/machine/integers.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include <bit>
#include <cmath>
#include <set>

namespace warpsmith::machine {
namespace {

using llvm::StringRef;
using Kind = Value::Kind;

/// Each carries differences once more around the loops.
constexpr int kPasses = 4;
constexpr int kParameterShift = 16;

uint64_t mix(uint64_t seed, uint64_t value) {
  const std::array words{seed, value};
  return llvm::xxh3_64bits(llvm::ArrayRef(reinterpret_cast<const uint8_t *>(words.data()), sizeof words));
}

std::optional<ir::Type> floatTypeOf(StringRef name) {
  if (name == "f16" || name == "bf16") return ir::Type::U16;
  if (name == "f16x2" || name == "bf16x2") return ir::Type::U32;
  return name == "f32" ? std::optional(ir::Type::F32) : name == "f64" ? std::optional(ir::Type::F64) : std::nullopt;
}

std::vector<std::string> elementsOf(StringRef operand) {
  std::vector<std::string> elements;
  for (const StringRef element : llvm::split(operand.trim("{}()"), operand.contains('|') ? '|' : ','))
    elements.push_back(element.str());
  return elements;
}

bool writesRegisters(const Instruction &instruction) {
  return !instruction.operands.empty() &&
         !llvm::is_contained({"st", "red", "bra", "call", "bar", "barrier"}, instruction.opcode[0]) &&
         instruction.opcode[0] != kSee;
}

/// What a register holds: a value, and the number that it would be on a loop's first trip if it is an integer.
struct Held {
  Ref ref;
  int64_t number = 0;
  /// The parameter that it points into.
  std::string base;
};

class Builder {
public:
  Builder(const std::string &kernel, const ParameterPlaces &places) : kernel_(kernel), places_(places) {}

  ValueGraph graph;

  void add(const Function &function) {
    std::map<std::string, int> writes;
    for (const Instruction &instruction : function.instructions)
      if (writesRegisters(instruction))
        for (const std::string &name : elementsOf(instruction.operands[0]))
          writes[name] += instruction.isPredicated ? 2 : 1;
    choices_.clear();
    for (const auto &[name, count] : writes)
      if (count > 1) choices_[name] = make({.kind = Kind::Choice}).value;

    // A value may be used before the text defines it, so each pass starts from the shapes that the last one found.
    const size_t firstValue = graph.values.size(), firstSum = graph.sums.size(), firstSighting = graph.sightings.size();
    for (int pass = 0; pass < kPasses; ++pass) {
      graph.values.resize(firstValue);
      graph.sums.resize(firstSum);
      graph.sightings.resize(firstSighting);
      registers_.clear();
      writtenOnce_.clear();
      for (const auto &[name, choice] : choices_) graph.values[choice].operands.clear();
      for (const Instruction &instruction : function.instructions) step(instruction);
      std::map<int, uint64_t> shapes;
      for (const auto &[name, choice] : choices_) shapes[choice] = shapeOfChoice(graph.values[choice].operands);
      if (pass + 1 < kPasses)
        for (const auto &[choice, shape] : shapes) graph.values[choice].shape = shape;
    }
  }

private:
  uint64_t shapeOf(const Ref &ref) const { return graph[ref].shape + (ref.isNegated ? 1 : 0); }

  uint64_t shapeOfChoice(const std::vector<Ref> &operands) const {
    std::set<uint64_t> shapes;
    for (const Ref &operand : operands) shapes.insert(shapeOf(operand));
    uint64_t shape = 0;
    for (const uint64_t one : shapes) shape = mix(shape, one);
    return shape;
  }

  Ref make(Value value, uint64_t detail = 0) {
    std::vector<uint64_t> shapes;
    for (const Ref &operand : value.operands) shapes.push_back(shapeOf(operand));
    // One test may choose a sine and, the other way round, a cosine.
    const bool isOrdered = value.kind == Kind::Other || value.kind == Kind::Choice;
    if (!isOrdered || value.name == "min" || value.name == "max") std::ranges::sort(shapes);
    value.shape = mix(mix(static_cast<uint64_t>(value.kind), llvm::xxh3_64bits(value.name)), detail);
    for (const uint64_t shape : shapes) value.shape = mix(value.shape, shape);
    value.line = line_;
    graph.values.push_back(std::move(value));
    return {static_cast<int>(graph.values.size()) - 1};
  }

  Held held(const Ref &ref) const { return {ref, static_cast<int64_t>(shapeOf(ref) >> 44)}; }

  Held integer(int64_t number, std::string base = "") {
    return {make({.kind = Kind::Integer}, static_cast<uint32_t>(number)), number, std::move(base)};
  }

  Ref constant(double value) {
    return {make({.kind = Kind::Constant, .constant = std::abs(value)}, std::bit_cast<uint64_t>(std::abs(value))).value,
            std::signbit(value)};
  }

  Ref product(const Ref &a, const Ref &b) {
    return {make({.kind = Kind::Product, .operands = {{a.value}, {b.value}}}).value, a.isNegated != b.isNegated};
  }

  Held read(const std::string &operand) {
    StringRef text = operand;
    uint64_t bits = 0;
    int64_t number = 0;
    if (text.size() > 2 && text.starts_with_insensitive("0f") && !text.drop_front(2).getAsInteger(16, bits))
      return held(constant(std::bit_cast<float>(static_cast<uint32_t>(bits))));
    if (text.size() > 2 && text.starts_with_insensitive("0d") && !text.drop_front(2).getAsInteger(16, bits))
      return held(constant(std::bit_cast<double>(bits)));
    if (!text.rtrim('U').getAsInteger(0, number)) return integer(number);
    if (const auto only = writtenOnce_.find(operand); only != writtenOnce_.end()) return only->second;
    const auto known = registers_.find(operand);
    const auto choice = choices_.find(operand);
    if (known != registers_.end()) return known->second;
    if (choice != choices_.end()) return {{choice->second}};
    if (text.consume_front(kernel_) && text.consume_front("_param_") && !text.getAsInteger(10, number)) {
      const auto [argument, offset] = places_.empty() ? std::pair(static_cast<int>(number), 0) : places_.at(number);
      return integer(((argument + 1) << kParameterShift) + offset);
    }
    // The two compilations have their own names for arrays, but the same special registers.
    if (operand.starts_with('%') && operand.find('.') != std::string::npos)
      return integer(static_cast<int64_t>(llvm::xxh3_64bits(operand) % 89) + 32);
    return operand.starts_with('%') ? held(make({})) : integer(0);
  }

  void write(const std::string &name, const Held &value) {
    const auto choice = choices_.find(name);
    if (choice == choices_.end()) {
      registers_[name] = value;
      return;
    }
    graph.values[choice->second].operands.push_back(value.ref);
    if (registers_.try_emplace(name, Held{{choice->second}, value.number, value.base}).second)
      writtenOnce_[name] = value;
    else
      writtenOnce_.erase(name);
  }

  Held address(StringRef operand) {
    const auto [start, offset] = operand.trim("[]").split('+');
    Held place = read(start.str());
    if (int64_t bytes = 0; !offset.getAsInteger(0, bytes)) place.number += bytes;
    return place;
  }

  void load(const Instruction &instruction) {
    Held place = address(instruction.operands.at(1));
    const bool isArgument = instruction.has("param") && place.number >= 1 << kParameterShift;
    for (const std::string &name : elementsOf(instruction.operands[0])) {
      const auto where = static_cast<uint32_t>(place.number);
      const Value value{.kind = isArgument                 ? Kind::Parameter
                                : instruction.has("param") ? Kind::Unknown
                                                           : Kind::Load,
                        .name = isArgument ? std::to_string(where) : place.base};
      Held loaded = held(make(value, value.kind == Kind::Unknown ? lastCall_ : where));
      // Sizes are small enough for their products to fit, and pointers are aligned and far apart.
      if (isArgument) loaded.number = bitsOf(instruction) == 64 ? loaded.number << 10 : loaded.number % 900 + 100;
      write(name, loaded);
      place.number += bitsOf(instruction) / 8;
    }
  }

  Ref sum(const Instruction &instruction, const std::vector<Held> &sources, ir::Type type) {
    const bool isFma = instruction.opcode[0] == "fma";
    std::array terms{isFma ? product(sources[0].ref, sources[1].ref) : sources[0].ref, sources.back().ref};
    terms[1].isNegated ^= instruction.opcode[0] == "sub";
    graph.sums.push_back({terms, type, isFma, !isFma && !instruction.has("rn"), &instruction});
    // A doubling is spelled as a product or as a sum.
    if (graph.isDoubling(terms)) return product(terms[1], constant(2));
    return make({.kind = Kind::Sum, .operands = {terms[0], terms[1]}});
  }

  Held converted(const Held &source) {
    if (graph[source.ref].kind == Kind::Choice) return source;
    Value copy = graph[source.ref];
    copy.line = line_;
    copy.isConverted = true;
    graph.values.push_back(std::move(copy));
    return held({static_cast<int>(graph.values.size()) - 1, source.ref.isNegated});
  }

  Held onFloats(const Instruction &instruction, const std::vector<Held> &sources) {
    const std::string &name = instruction.opcode[0];
    const std::optional<ir::Type> type = floatTypeOf(instruction.opcode.back());
    const bool isPlain = type && llvm::none_of(std::array{"rz", "rm", "rp", "sat", "relu", "rni", "rzi", "rmi", "rpi"},
                                               [&](const char *modifier) { return instruction.has(modifier); });
    if (isPlain && name == "neg") return held({sources[0].ref.value, !sources[0].ref.isNegated});
    // The compiler drops the magnitude of a square, unless that is rounded as the probe's are.
    if (const Value &square = graph[sources[0].ref]; name == "abs" && square.kind == Kind::Product &&
                                                     graph[square.operands[0]].shape == graph[square.operands[1]].shape)
      return held({sources[0].ref.value});
    if (isPlain && name == "mul") {
      const Ref scaled{sources[0].ref.value}, scale = sources[1].ref;
      if (type == ir::Type::F32 && graph[scale].kind == Kind::Constant && isScale(graph[scale].constant) &&
          graph[scaled].kind == Kind::Product)
        graph.sums.push_back({{scaled, scaled}, *type, false, true, &instruction, true});
      return held(product(sources[0].ref, scale));
    }
    if (isPlain && (name == "add" || name == "sub" || name == "fma")) return held(sum(instruction, sources, *type));
    // The compiler narrows an operation on doubles where that gives the same float.
    if (isPlain && name == "cvt" && instruction.has("f32") && instruction.has("f64")) return converted(sources[0]);
    Value value{.kind = Kind::Other, .name = name, .isRounded = instruction.has("rn")};
    if (name == "cvt" && !type) return held(make(value, static_cast<uint32_t>(sources[0].number)));
    for (const Held &source : sources) value.operands.push_back(source.ref);
    Held result = held(make(std::move(value)));
    // A cosine is the sine of the next quadrant, so both compilations have to start from the same one.
    if (name == "cvt" && instruction.has("rni")) result.number &= ~3;
    return result;
  }

  Held compute(const Instruction &instruction, const std::vector<Held> &sources) {
    const std::string &name = instruction.opcode[0];
    if (sources.empty()) return held(make({}));
    if (name == "mov" && sources.size() == 1) return sources[0];
    if (name == "selp") {
      const Held &taken = sources[~sources[2].number & 1], &other = sources[sources[2].number & 1];
      const bool isTable = graph[sources[2].ref].kind == Kind::Integer && graph[taken.ref].kind == Kind::Constant &&
                           graph[other.ref].kind == Kind::Constant;
      return {make({.kind = Kind::Choice, .operands = {taken.ref, other.ref}, .name = isTable ? "table" : ""},
                   sources[2].number),
              chosenNumber(taken.number, other.number), taken.base};
    }
    if (llvm::any_of(instruction.opcode, [](const std::string &part) { return floatTypeOf(part).has_value(); }))
      return onFloats(instruction, sources);
    std::vector<int64_t> numbers;
    std::string base =
        name == "cvta" && graph[sources[0].ref].kind == Kind::Parameter ? graph[sources[0].ref].name : "";
    uint64_t unmodelled = llvm::xxh3_64bits(name);
    for (const Held &source : sources) {
      numbers.push_back(source.number);
      unmodelled = mix(unmodelled, static_cast<uint32_t>(source.number));
      if (base.empty()) base = source.base;
    }
    return integer(evaluateInteger(instruction, numbers).value_or(unmodelled >> 44), base);
  }

  void step(const Instruction &instruction) {
    line_ = instruction.line;
    if (instruction.isReturnedTo) writtenOnce_.clear();
    const std::string &name = instruction.opcode[0];
    if (name == kSee)
      return graph.sightings.push_back({std::stoi(instruction.operands[0]), read(instruction.operands[1]).ref});
    if (name == "ld" || name == "ldu") return load(instruction);
    if (name == "st" && instruction.has("param"))
      lastCall_ = mix(instruction.operands[0].starts_with("[%param0") ? 0 : lastCall_,
                      shapeOf(read(instruction.operands[1]).ref));
    else if (name == "st")
      graph.stored.push_back(address(instruction.operands[0]).base);
    if (!writesRegisters(instruction)) return;
    std::vector<Held> sources;
    for (const std::string &operand : llvm::drop_begin(instruction.operands))
      for (const std::string &element : elementsOf(operand)) sources.push_back(read(element));
    const Held result = compute(instruction, sources);
    const std::vector<std::string> targets = elementsOf(instruction.operands[0]);
    for (size_t i = 0; i < targets.size(); ++i)
      write(targets[i], targets.size() == 1 ? result : held(make({}, mix(shapeOf(result.ref), i))));
  }

  const std::string &kernel_;
  const ParameterPlaces &places_;
  std::map<std::string, Held> registers_;
  /// The registers that are written more than once.
  std::map<std::string, int> choices_;
  /// Those of them that only their first write can have reached yet. nvcc starts one choice from another's zero.
  std::map<std::string, Held> writtenOnce_;
  /// The shape of the arguments of the latest call.
  uint64_t lastCall_ = 0;
  int line_ = 0;
};

} // namespace

std::vector<Ref> ValueGraph::alternativesOf(const Ref &ref) const {
  std::vector<Ref> found, open{ref};
  std::set<int> seen;
  while (!open.empty()) {
    const Ref next = open.back();
    open.pop_back();
    if (!seen.insert(next.value).second) continue;
    if ((*this)[next].kind != Kind::Choice) {
      found.push_back(next);
      continue;
    }
    for (const Ref &operand : (*this)[next].operands)
      open.push_back({operand.value, operand.isNegated != next.isNegated});
  }
  return found;
}

bool isScale(double factor) { return llvm::is_contained({0.125, 0.25, 0.5, 2.0, 4.0, 8.0}, factor); }

bool ValueGraph::areSame(const Ref &one, const Ref &other) const {
  const Value &a = (*this)[one], &b = (*this)[other];
  if (one.isNegated != other.isNegated || a.shape != b.shape) return false;
  const auto factorsAre = [&](int first) {
    return areSame(a.operands[0], b.operands[first]) && areSame(a.operands[1], b.operands[1 - first]);
  };
  return one == other || a.kind == Kind::Constant || (a.kind == Kind::Product && (factorsAre(0) || factorsAre(1)));
}

bool ValueGraph::isDoubling(const std::array<Ref, 2> &terms) const {
  const Value &one = (*this)[terms[0]], &other = (*this)[terms[1]];
  const bool isTold = one.kind != Kind::Choice && one.kind != Kind::Unknown;
  return terms[0] == terms[1] || (isTold && one.shape == other.shape && terms[0].isNegated == terms[1].isNegated);
}

bool ValueGraph::mayBeProduct(const Ref &ref) const {
  return llvm::any_of(alternativesOf(ref), [&](const Ref &one) {
    const Value &value = (*this)[one];
    // ptxas expands these, and scales the result of some.
    return value.kind == Kind::Product ||
           (value.kind == Kind::Other && llvm::is_contained({"div", "rcp", "sqrt", "rsqrt", "ex2"}, value.name));
  });
}

ValueGraph graphOf(const Module &module, const std::string &kernel, const ParameterPlaces &places) {
  Builder builder(kernel, places);
  std::vector<std::string> functions{kernel};
  for (size_t next = 0; next < functions.size(); ++next) {
    const auto found = module.find(functions[next]);
    if (found == module.end()) continue;
    builder.add(found->second);
    for (const std::string &callee : found->second.callees)
      if (!llvm::is_contained(functions, callee)) functions.push_back(callee);
  }
  return std::move(builder.graph);
}

} // namespace warpsmith::machine

// Host and device are both little-endian, so a Scalar's first bytes are its value in the device's layout.
#include "tool/measure/launches.h"

#include "analysis/ir/walk.h"
#include "analysis/model/buffer_roles.h"
#include "rewriters/emit/print/print_cuda.h"
#include "support/text.h"

#include <cstring>
#include <llvm/Demangle/Demangle.h>

namespace warpsmith::tool {
namespace {

ir::Type valueTypeOf(const ir::Var &parameter) {
  return parameter->storage == ir::Storage::Buffer ? ir::Type::U64 : parameter->type;
}

size_t bytesOf(const ir::Var &parameter) { return static_cast<size_t>(ir::sizeOf(valueTypeOf(parameter))); }

/// A variable's qualified name, without the namespaces by which each compiler marks internal linkage.
std::string plainName(const std::string &symbol) {
  std::string name = llvm::demangle(symbol);
  for (const char *marker : {"(anonymous namespace)", "_INTERNAL_"}) {
    for (size_t at = name.find(marker); at != std::string::npos; at = name.find(marker)) {
      const size_t end = name.find("::", at);
      if (end == std::string::npos) break;
      name.erase(at, end + 2 - at);
    }
  }
  return name;
}

runtime::Element elementOf(ir::Type type) {
  using runtime::Element;
  switch (type) {
  case ir::Type::Bool: return Element::Bool;
  case ir::Type::I8: return Element::I8;
  case ir::Type::U8: return Element::U8;
  case ir::Type::I16: return Element::I16;
  case ir::Type::U16: return Element::U16;
  case ir::Type::I32: return Element::I32;
  case ir::Type::U32: return Element::U32;
  case ir::Type::I64: return Element::I64;
  case ir::Type::U64: return Element::U64;
  case ir::Type::F32: return Element::F32;
  case ir::Type::F64: return Element::F64;
  default: return Element::Opaque;
  }
}

bool convertsFloatsToIntegers(const ir::Kernel &kernel) {
  return ir::anyNode(kernel.body, [](const ir::Expr &node) {
    return ir::isInteger(node->type) && !node->operands.empty() && ir::isFloat(node->operands.front()->type);
  });
}

/// Zero for a variable that was not captured.
uint64_t addressOf(const ir::Var &memory, const runtime::CapturedLaunch &captured, const ir::Sample &sample) {
  if (memory->storage == ir::Storage::Buffer) return static_cast<uint64_t>(sample.values.at(memory).bits);
  const runtime::Allocation *variable = capturedVariable(captured, memory);
  return variable != nullptr ? variable->address : 0;
}

} // namespace

ir::Sample sampleOf(const ir::Kernel &kernel, const runtime::CapturedLaunch &captured) {
  ir::Sample sample{.grid = captured.grid, .block = captured.block, .sharedBytes = captured.sharedBytes};
  for (const ir::Var &parameter : kernel.parameters) {
    const auto index = static_cast<size_t>(parameter->argument);
    const auto offset = static_cast<size_t>(parameter->byteOffset);
    if (index >= captured.arguments.size() || offset + bytesOf(parameter) > captured.arguments[index].bytes.size())
      throw Error(concat("the captured launch has no value for '", parameter->name,
                         "'; was it captured from another version of the source?"),
                  kernel.location);
    sample.values[parameter] = ir::Scalar::ofBytes(valueTypeOf(parameter), &captured.arguments[index].bytes[offset]);
  }
  for (const runtime::Allocation &allocation : captured.allocations)
    sample.allocations.push_back({allocation.address, allocation.size});
  return sample;
}

runtime::Launch launchOf(const runtime::Code &code, const runtime::CapturedLaunch &captured, const ir::Sample &sample) {
  runtime::Launch launch{code, sample.grid, sample.block, static_cast<uint32_t>(sample.sharedBytes),
                         captured.arguments};
  for (const auto &[parameter, value] : sample.values) {
    runtime::Argument &argument = launch.arguments.at(static_cast<size_t>(parameter->argument));
    std::memcpy(&argument.bytes.at(static_cast<size_t>(parameter->byteOffset)), &value.bits, bytesOf(parameter));
    // A capture finds pointers by value, so it may have taken a number for one.
    if (parameter->storage != ir::Storage::Buffer)
      std::erase(argument.pointers, static_cast<uint32_t>(parameter->byteOffset));
  }
  return launch;
}

runtime::Launch launchOf(runtime::Code code, const runtime::CapturedLaunch &captured, const rewrite::Variant &variant,
                         const rewrite::ConcreteLaunch &launch) {
  for (const ir::Var &global : globalsOf(variant.kernel))
    if (const runtime::Allocation *variable = capturedVariable(captured, global))
      code.globals[rewrite::candidateGlobalName(global)] = variable->symbol;
  runtime::Launch result{std::move(code), launch.grid, launch.block, static_cast<uint32_t>(launch.sharedBytes), {}};
  for (size_t i = 0; i < launch.arguments.size(); ++i) {
    const ir::Var &parameter = variant.kernel.parameters.at(i);
    const int64_t bits = launch.arguments[i].bits;
    runtime::Argument &argument = result.arguments.emplace_back();
    argument.bytes.resize(bytesOf(parameter));
    std::memcpy(argument.bytes.data(), &bits, argument.bytes.size());
    if (parameter->storage == ir::Storage::Buffer && captured.allocationAt(static_cast<uint64_t>(bits)) != nullptr)
      argument.pointers = {0};
  }
  for (const rewrite::ConcreteTexture &texture : launch.textures)
    result.textures.push_back(
        {texture.address, elementOf(texture.element), texture.width, texture.height, texture.pitch});
  return result;
}

const runtime::Allocation *capturedVariable(const runtime::CapturedLaunch &captured, const ir::Var &variable) {
  const std::string name = plainName(variable->symbol);
  const runtime::Allocation *found = nullptr;
  for (const runtime::Allocation &allocation : captured.allocations) {
    if (allocation.symbol.empty()) continue;
    if (allocation.symbol == variable->symbol) return &allocation;
    if (plainName(allocation.symbol) == name) found = &allocation;
  }
  return found;
}

std::vector<ir::Var> globalsOf(const ir::Kernel &kernel) {
  std::vector<ir::Var> globals;
  for (const ir::Var &variable : ir::mentionedIn(kernel.body))
    if (variable->storage == ir::Storage::Device || variable->storage == ir::Storage::Constant)
      globals.push_back(variable);
  return globals;
}

std::vector<runtime::BufferUse> bufferUses(const ir::Kernel &kernel, const runtime::CapturedLaunch &captured,
                                           const ir::Sample &sample) {
  const bool fromFloats = convertsFloatsToIntegers(kernel);
  const std::vector<model::BufferRole> roles = model::bufferRoles(kernel);
  const bool sumsInAnyOrder = std::ranges::any_of(roles, &model::BufferRole::floatAtomics);
  std::vector<runtime::BufferUse> uses;
  for (const model::BufferRole &role : roles) {
    // Random bits make huge narrow floats, and whether a sum of those overflows depends on its order.
    const bool mayBeNarrow =
        role.element == ir::Type::U16 || (role.variable->shape && ir::isNarrowFloat(role.variable->shape->scalar));
    const uint64_t address = addressOf(role.variable, captured, sample);
    if ((!role.read && !role.written) || captured.allocationAt(address) == nullptr) continue;
    uses.push_back({.address = address,
                    .element = elementOf(role.element),
                    .scramble = !role.feedsAddresses && !(sumsInAnyOrder && mayBeNarrow),
                    .writeOnly = !role.read,
                    .floatAtomics = role.floatAtomics,
                    .fromFloats = fromFloats && role.written && !role.isMixed && ir::isInteger(role.element)});
  }
  return uses;
}

} // namespace warpsmith::tool

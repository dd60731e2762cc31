#include "rewriters/program/bind_stage.h"

#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {

using namespace ir;

Var SharedValues::share(Program &work, const Value &value, bool isLoose) {
  const Var &own = value.variable;
  const auto isEqual = [&](const Value &other) {
    const Var &earlier = other.variable;
    if (isMemory(earlier) != isMemory(own) ||
        work.plan.sample.values.at(earlier).bits != work.plan.sample.values.at(own).bits)
      return false;
    if (isMemory(own))
      return work.plan.sample.values.at(own).bits != 0 &&
             (!other.buffer || !value.buffer || other.buffer == value.buffer);
    return isInteger(own->type) && isInteger(earlier->type) && other.stage != value.stage;
  };
  auto found = std::ranges::find_if(values_, [&](const Value &other) {
    return isEqual(other) && (isMemory(own) || other.spelling == value.spelling);
  });
  if (found == values_.end() && isLoose)
    found = std::ranges::find_if(values_, [&](const Value &other) {
      return isEqual(other) && (other.spelling.second < 0) == (value.spelling.second < 0);
    });
  if (found == values_.end()) return values_.emplace_back(value).variable;
  work.plan.require(eq(own, cast(ir::ref(own)->type, ir::ref(found->variable))), "the launches share these arguments");
  if (!found->buffer) found->buffer = value.buffer;
  return shared[own] = found->variable;
}

SharedValues::Bound SharedValues::bind(Program &work, const Stage &stage, const frontend::SequenceLaunch &launch,
                                       bool isLoose) {
  if (const std::optional<Reason> unknown = whyEffectsAreUnknown(*stage.kernel))
    throw Refusal(unknown->text, unknown->location);
  Bound bound{.kernel = *stage.kernel};
  for (const bool isGrid : {true, false}) {
    for (int dimension = 0; dimension < 3; ++dimension) {
      const Var own = makeVariable({.name = concat(isGrid ? "grid_" : "block_", "xyz"[dimension]),
                                    .type = Type::U32,
                                    .storage = Storage::Parameter,
                                    .argument = arguments_,
                                    .byteOffset = 4 * dimension});
      work.plan.sample.values[own] =
          Scalar::ofInteger(Type::U32, (isGrid ? stage.sample.grid : stage.sample.block).at(dimension));
      (isGrid ? bound.own.grid : bound.own.block).at(dimension) = own;
      (isGrid ? bound.geometry.grid : bound.geometry.block).at(dimension) =
          share(work, {own, {isGrid ? launch.grid : launch.block, -1 - dimension - (isGrid ? 3 : 0)}, stages_}, false);
    }
    ++arguments_;
  }

  const VarSet used = mentionedIn(stage.kernel->body);
  VarMap<Var> names;
  VarMap<Expr> conversions;
  bound.kernel.parameters.clear();
  for (const Var &parameter : stage.kernel->parameters) {
    Variable copy = *parameter;
    copy.argument += arguments_;
    copy.isRestrict = false;
    const Var own = bound.own.parameters[parameter] = makeVariable(copy);
    work.plan.sample.values[own] = stage.sample.values.at(parameter);
    if (stage.sample.guessed.contains(parameter)) work.plan.sample.guessed.insert(own);
    if (stage.sample.changing.contains(parameter)) work.plan.sample.changing.insert(own);
    if (!used.contains(parameter)) continue;
    const frontend::SequenceArgument &argument = launch.arguments.at(parameter->argument);
    const Var common = share(work, {own, {argument.value, parameter->byteOffset}, stages_, argument.buffer}, isLoose);
    if (isMemory(common))
      names[parameter] = common;
    else
      conversions[parameter] = cast(parameter->type, ir::ref(common));
    if (std::ranges::count(bound.kernel.parameters, common) == 0) bound.kernel.parameters.push_back(common);
  }
  for (const Var &variable : used) {
    if (variable->storage == Storage::Device)
      throw Refusal(concat("a buffer may overlap the __device__ variable ", variable->name), stage.kernel->location);
    if (variable->storage == Storage::Constant)
      names[variable] = globals_.try_emplace(variable->symbol, variable).first->second;
  }
  bound.kernel.body = duplicate(bound.kernel.body);
  rename(bound.kernel.body, names);
  substitute(bound.kernel.body, conversions);
  for (const Allocation &allocation : stage.sample.allocations)
    if (!work.plan.sample.allocationAt(allocation.address)) work.plan.sample.allocations.push_back(allocation);
  arguments_ += static_cast<int>(launch.arguments.size());
  ++stages_;
  return bound;
}

std::optional<size_t> SharedValues::soleBufferOf(const Var &variable) const {
  const auto value = std::ranges::find(values_, variable, &Value::variable);
  const bool isSole =
      value != values_.end() && value->buffer && std::ranges::count(values_, value->buffer, &Value::buffer) == 1;
  return isSole ? value->buffer : std::nullopt;
}

} // namespace warpsmith::rewrite

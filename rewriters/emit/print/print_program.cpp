#include "rewriters/emit/print/print_program.h"

#include "rewriters/analyses/phases.h"
#include "rewriters/emit/print/print_expr.h"
#include "rewriters/emit/print/print_kernel.h"
#include "rewriters/pipeline/driver.h"
#include "support/text.h"

#include <ranges>

namespace warpsmith::rewrite {
namespace {

constexpr std::array kLevelNames{"thread", "warp", "block", "grid"};

std::string_view nameOf(Level level) { return kLevelNames.at(static_cast<size_t>(level)); }

std::string printLoops(const Nest &nest, const ExprPrinter &printer) {
  const auto printSpan = [&](const Span &span) {
    return concat("[", printer.print(hostExpr(span.begin)), ", ", printer.print(hostExpr(span.end)), ")");
  };
  std::string text;
  for (const Axis &axis : nest.axes | std::views::reverse)
    text += concat("// grid axis ", axis.index->name, " in ", printSpan(axis.domain),
                   nest.isNarrowed() ? ", interior " + printSpan(axis.interior) : "",
                   axis.tile > 1 ? concat(", tiles of ", axis.tile) : "", "\n");
  for (const auto &[index, axis] : nest.inner)
    text += concat("// ", nameOf(axis.level), " axis ", index->name, " in [0, ", axis.extent, ")\n");
  if (const std::optional<Cooperation> cooperation = cooperationIn(nest.body))
    text += concat("// threads of a ", nameOf(cooperation->level),
                   " cooperate; phases: ", phaseBoundaries(nest.body).size() + 1, "\n");
  return text;
}

} // namespace

std::string printProgram(const Program &program) {
  const Nest &nest = program.nest;
  ir::Block code = nest.prologue;
  ir::append(code, nest.body);
  ir::append(code, nest.epilogue);
  const ir::Kernel kernel = inScope(program, std::move(code));
  const std::set<std::string> noMacros;
  Names names(noMacros, false);
  for (const ir::Var &parameter : kernel.parameters) names.declare(parameter);
  const ExprPrinter printer(names);
  std::string text;
  for (const HostStep &step : program.plan.steps)
    text += concat(step.variable ? concat("// let ", names.of(step.variable), " = ") : "// require ",
                   printer.print(step.value), "\n");
  return text + printLoops(nest, printer) + printKernelAs(kernel, kernel.name, {.readOnly = nest.readOnly});
}

} // namespace warpsmith::rewrite

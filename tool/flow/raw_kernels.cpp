#include "tool/flow/raw_kernels.h"

#include "analysis/ir/walk.h"
#include "rewriters/emit/print/print_cuda.h"
#include "support/text.h"
#include "tool/measure/launches.h"
#include "tool/session/machine_code.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <span>

namespace warpsmith::tool {
namespace {

using namespace ir;
using Json = nlohmann::ordered_json;

std::string operationOf(Op op) {
  static const std::map<Op, std::string> kNames{
      {Op::Cast, "cast"},      {Op::Neg, "neg"},     {Op::BitNot, "~"},      {Op::Not, "!"},        {Op::Add, "+"},
      {Op::Sub, "-"},          {Op::Mul, "*"},       {Op::Div, "/"},         {Op::Rem, "%"},        {Op::Shl, "<<"},
      {Op::Shr, ">>"},         {Op::And, "&"},       {Op::Or, "|"},          {Op::Xor, "^"},        {Op::Min, "min"},
      {Op::Max, "max"},        {Op::Lt, "<"},        {Op::Le, "<="},         {Op::Gt, ">"},         {Op::Ge, ">="},
      {Op::Eq, "=="},          {Op::Ne, "!="},       {Op::LogicalAnd, "&&"}, {Op::LogicalOr, "||"}, {Op::Select, "?"},
      {Op::BlockDim, "block"}, {Op::GridDim, "grid"}};
  return kNames.at(op);
}

/// A float travels as its bits.
std::string typeNameOf(Type type) {
  return type == Type::Bool ? "bool" : concat(isSigned(type) && !isFloat(type) ? "i" : "u", 8 * sizeOf(type));
}

/// Each node is a list of an operation, a type and operands.
class TreeWriter {
public:
  Json write(const Expr &node) const {
    const std::string type = typeNameOf(node->type);
    if (node->op == Op::Constant) return Json::array({"constant", type, node->value.bits});
    if (node->op == Op::Variable && node->variable->argument >= 0)
      return Json::array({"argument", type, node->variable->argument, node->variable->byteOffset});
    if (node->op == Op::Variable) return Json::array({"step", type, steps_.at(node->variable)});
    Json tree = Json::array({node->op == Op::Call ? node->name : operationOf(node->op), type});
    if (isBuiltin(node->op)) tree.push_back(node->dimension);
    for (const Expr &operand : node->operands) {
      if (isFloat(operand->type) || isFloat(node->type)) throw Error("its launcher computes with floats");
      tree.push_back(write(operand));
    }
    return tree;
  }

  Json write(const rewrite::HostPlan &plan) {
    Json steps = Json::array();
    for (const rewrite::HostStep &step : plan) {
      steps.push_back(Json::array({step.variable ? Json() : Json(step.purpose), write(step.value)}));
      if (step.variable) steps_[step.variable] = steps.size() - 1;
    }
    return steps;
  }

  Json write(std::span<const Expr> values) const {
    Json trees = Json::array();
    for (const Expr &value : values) trees.push_back(write(value));
    return trees;
  }

private:
  VarMap<size_t> steps_;
};

Json jsonOf(const rewrite::Variant &variant) {
  TreeWriter writer;
  Json json = {{"code", rewrite::printCandidate(variant)},
               {"shared_limit", variant.sharedLimit},
               {"steps", writer.write(variant.host)}};
  json["grid"] = writer.write(variant.grid);
  json["block"] = writer.write(variant.block);
  std::vector<Expr> arguments = variant.arguments;
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = cast(ref(variant.kernel.parameters.at(i))->type, arguments[i]);
  json["arguments"] = writer.write(std::span<const Expr>(arguments));
  return json;
}

std::string machineCodeOf(const frontend::KernelSource &kernel, const std::filesystem::path &cubin) {
  for (const auto &[name, contents] : sectionsIn(readFile(cubin)))
    if (name.starts_with(".text.") && frontend::sameKernel(kernel.symbol, name.substr(std::strlen(".text."))))
      return contents;
  return "";
}

} // namespace

void screenRawKernels(const Session &session, std::vector<Job> &jobs) {
  for (Job &job : jobs) {
    if (job.isLeftAlone()) continue;
    if (!globalsOf(*job.kernel).empty())
      job.leaveAlone("it uses a variable of its module, which a kernel that CuPy compiles apart cannot reach");
    else if (session.options.numerics == Numerics::Exact && computesWithFloats(job.kernel->body) &&
             machineCodeOf(*job.source, session.options.rawCubin) !=
                 machineCodeOf(*job.source, session.deviceCode.cubin))
      job.leaveAlone(
          concat("its float bits cannot be kept, since nvcc ", session.toolchain.nvcc.version,
                 " and CuPy compile it differently; use the nvcc of CuPy's release of CUDA, or --numerics reorder"));
  }
}

std::string describeRawKernels(const Session &session, const std::vector<Job> &jobs) {
  Json json = Json::parse(readFile(std::filesystem::path(session.options.rawCubin).replace_extension(".json")));
  const Json symbols = json.at("symbols");
  json.erase("symbols");
  // CuPy adds its own, and NVRTC takes none twice.
  json["options"] = Json::array();
  for (const std::string &option : session.toolchain.nvrtcOptions)
    if (!option.starts_with("--ftz")) json["options"].push_back(option);
  json["kernels"] = Json::object();
  for (const Job &job : jobs) {
    std::string name = job.source->symbol;
    for (const auto &entry : symbols.items())
      if (frontend::sameKernel(job.source->symbol, entry.value())) name = entry.key();
    for (const Choice &choice : job.choices) {
      try {
        const Json variant = jsonOf(choice.variant());
        json["kernels"][name].push_back(variant);
      } catch (const std::exception &error) {
        session.console.warning(concat("CuPy cannot run a variant of '", job.source->displayName, "': ", error.what()),
                                job.source->location);
      }
    }
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace warpsmith::tool

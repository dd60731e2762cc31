#include "runtime/worker/bound_launch.h"

#include "support/text.h"

#include <memory>

namespace warpsmith::runtime {
namespace {

using Graph = std::unique_ptr<CUgraph_st, decltype(&cuGraphDestroy)>;

Graph recordGraph(CUstream stream, const std::function<void()> &enqueue) {
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED), "record a graph");
  std::exception_ptr failure;
  try {
    enqueue();
  } catch (const Error &) {
    failure = std::current_exception(); // The stream has to leave capture mode first.
  }
  CUgraph recorded = nullptr;
  const CUresult result = cuStreamEndCapture(stream, &recorded);
  Graph graph(recorded, cuGraphDestroy);
  if (failure) std::rethrow_exception(failure);
  check(result, "record it in a graph");
  return graph;
}

std::string kernelNameOf(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  check(cuGraphKernelNodeGetParams(node, &parameters), "read a graph");
  const char *name = nullptr;
  if (parameters.kern != nullptr && cuKernelGetName(&name, parameters.kern) == CUDA_SUCCESS) return name;
  return functionName(parameters.func);
}

} // namespace

BoundLaunch::BoundLaunch(const Gpu &gpu, const Arena &arena, Loader &loader, const Launch &launch)
    : gpu_(gpu), arena_(arena), launch_(launch) {
  bindTextures();
  if (launch.code.kind == Code::Kind::Library)
    bindEntry(loader);
  else
    bindKernel(loader);
  bindVariables(loader);
  for (size_t index = 0; index < launch.arguments.size(); ++index)
    for (const std::uint32_t at : launch.arguments[index].pointers) {
      const CUdeviceptr pointer = relocate(launch.arguments[index].addressAt(at));
      std::memcpy(&launch_.arguments[index].bytes[at], &pointer, sizeof pointer);
    }
}

void BoundLaunch::bindEntry(Loader &loader) {
  entry_ = loader.entry(launch_.code);
  std::vector<unsigned long long> rows;
  for (const Region &region : arena_.layout().regions())
    if (!region.isGuard && arena_.layout().startInAllocation(region) == 0)
      rows.insert(rows.end(), {arena_.working().address() + region.offset, arena_.layout().allocationOf(region).size});
  loader.describeAllocations(launch_.code, std::move(rows));
}

void BoundLaunch::bindTextures() {
  for (const Texture &texture : launch_.textures) {
    const TextureObject &object = textures_.emplace_back(makeTexture(texture, relocate(texture.address)));
    std::vector<std::uint8_t> &bytes = launch_.arguments.emplace_back().bytes;
    bytes.resize(sizeof *object);
    std::memcpy(bytes.data(), object.get(), bytes.size());
  }
}

void BoundLaunch::bindKernel(Loader &loader) {
  kernel_ = loader.kernel(launch_.code);
  const std::vector<Parameter> parameters = parametersOf(kernel_);
  if (parameters.size() != launch_.arguments.size())
    throw Error(
        concat(launch_.code.name, " takes ", parameters.size(), " arguments and is given ", launch_.arguments.size()));
  for (size_t index = 0; index < parameters.size(); ++index)
    if (parameters[index].size != launch_.arguments[index].bytes.size())
      throw Error(concat("parameter ", index + 1, " of ", launch_.code.name, " has ", parameters[index].size,
                         " bytes and is given ", launch_.arguments[index].bytes.size()));
  // More than 48 KiB has to be asked for.
  if (launch_.sharedBytes > functionAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES))
    check(cuFuncSetAttribute(kernel_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                             static_cast<int>(launch_.sharedBytes)),
          concat("give it ", launch_.sharedBytes, " bytes of shared memory"));
}

void BoundLaunch::bindVariables(Loader &loader) {
  for (const Region &region : arena_.layout().regions()) {
    const std::string &symbol = arena_.layout().allocationOf(region).symbol;
    if (region.isGuard || symbol.empty()) continue;
    std::optional<CUdeviceptr> address;
    for (const auto &[name, captured] : launch_.code.globals)
      if (!address && captured == symbol) address = loader.variable(launch_.code, name, region.size);
    if (!address && !launch_.code.globals.contains(symbol))
      address = loader.variable(launch_.code, symbol, region.size);
    if (address) variables_.push_back({&region, *address});
  }
}

CUdeviceptr BoundLaunch::relocate(std::uint64_t address) const {
  if (address == 0) return 0;
  const std::uint64_t offset = arena_.layout().offsetOf(address);
  // A pointer to a variable must alias the variable that the code names.
  for (const Variable &variable : variables_)
    if (variable.region == &arena_.layout().regionAt(address))
      return variable.inCode + (offset - variable.region->offset);
  return arena_.working().address() + offset;
}

void BoundLaunch::setVariables() const {
  for (const auto &[region, inCode] : variables_)
    gpu_.copy(inCode, arena_.working().address() + region->offset, region->size);
}

void BoundLaunch::enqueue() const {
  std::vector<void *> arguments;
  for (const Argument &argument : launch_.arguments)
    arguments.push_back(const_cast<std::uint8_t *>(argument.bytes.data()));
  const Dim3 &grid = launch_.grid;
  const Dim3 &block = launch_.block;
  // The runtime numbers its errors as the driver does.
  check(entry_ != nullptr ? static_cast<CUresult>(
                                entry_(grid.data(), block.data(), launch_.sharedBytes, gpu_.stream(), arguments.data()))
                          : cuLaunchKernel(kernel_, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                           launch_.sharedBytes, gpu_.stream(), arguments.data(), nullptr),
        "launch it");
}

void BoundLaunch::run(Milliseconds limit) const {
  setVariables();
  enqueue();
  gpu_.finish(limit);
  for (const auto &[region, inCode] : variables_)
    gpu_.copy(arena_.working().address() + region->offset, inCode, region->size);
}

std::vector<std::string> BoundLaunch::kernelNames() const {
  const Graph graph = recordGraph(gpu_.stream(), [this] { enqueue(); });
  size_t count = 0;
  check(cuGraphGetNodes(graph.get(), nullptr, &count), "read a graph");
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) check(cuGraphGetNodes(graph.get(), nodes.data(), &count), "read a graph");
  std::vector<std::string> names;
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    check(cuGraphNodeGetType(node, &type), "read a graph");
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) names.push_back(kernelNameOf(node));
  }
  return names;
}

} // namespace warpsmith::runtime

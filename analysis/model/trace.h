// Runs one thread of a kernel on the host and records what it does. Memory is not modelled: a load gives a stand-in
// value that is marked as data, both sides of a branch on data are run, and long loops are sampled.
#pragma once

#include "analysis/ir/evaluate.h"
#include "analysis/model/control_flow.h"

namespace warpsmith::model {

inline constexpr int kWarpSize = 32;

/// blockIdx * blockDim + threadIdx, on each axis.
using Point = std::array<int64_t, 3>;

/// Ordered so that a result is as uncertain as its most uncertain operand.
enum class Knowledge : uint8_t {
  Constant, ///< The compiler knows it.
  Known,    ///< It follows from the launch and the thread's place in it.
  Data,     ///< It depends on memory. Threads that derive it alike from the same addresses get the same stand-in.
  Foreign,  ///< It came from another thread, so its stand-in says nothing.
};

struct Value {
  ir::Scalar scalar;
  Knowledge knowledge = Knowledge::Constant;
  /// Equal for values that a compiler would compute once.
  uint64_t symbol = 0;

  bool known() const { return knowledge <= Knowledge::Known; }
};

enum class AccessKind : uint8_t { Read, Write, Atomic };

struct Access {
  /// The Load that names the place.
  const ir::Node *site = nullptr;
  const Location *location = nullptr;
  AccessKind kind = AccessKind::Read;
  /// From the start of the variable.
  int64_t offset = 0;
  /// Different variables overlap only if they are Buffers that do.
  uint64_t address = 0;
  int bytes = 0;
  Knowledge index = Knowledge::Known;
  /// False if data decides whether the thread gets here.
  bool certain = true;
  /// What a Write stores.
  Value value;
  /// How many accesses it stands for, in a sampled loop.
  double weight = 1;
  /// Equal for the accesses that the lanes of a warp make together.
  uint64_t position = 0;
  /// How many barriers, and how many barriers or warp-wide operations, the thread has passed.
  int64_t barriers = 0;
  int64_t warpSyncs = 0;

  const ir::Var &variable() const { return site->variable; }
};

struct Operation {
  const ir::Node *node = nullptr;
  bool lastOperandConstant = false;
  double weight = 1;
};

struct Trace {
  std::vector<Access> accesses;
  std::vector<Operation> operations;
  /// Instructions spent on branches, loops, barriers and shuffles.
  double control = 0;
  /// It divided by zero or the like, or a loop did not end.
  bool undefined = false;
};

struct TraceOptions {
  /// About how many innermost iterations of each loop nest are run.
  int iterations = 16;
  /// Record operations, and leave out the operations and loads that a compiler would share or hoist.
  bool compiled = false;
  /// Follow the addresses of shared arrays, and take a volatile access for an access and not for a barrier.
  bool followsShared = false;
};

/// The id of the shared array that a traced address lies in, or 0.
uint64_t sharedArrayAt(uint64_t address);

class Tracer {
public:
  /// The kernel must outlive the tracer and its traces.
  explicit Tracer(const ir::Kernel &kernel) : kernel_(kernel), regions_(regionsOf(kernel.body)) {}

  Trace run(const ir::Sample &sample, const Point &thread, const TraceOptions &options = {}) const;
  const ir::Kernel &kernel() const { return kernel_; }

private:
  const ir::Kernel &kernel_;
  Regions regions_;
};

} // namespace warpsmith::model

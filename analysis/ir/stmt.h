// Statements and kernels. Control flow is structured: the only jump is a Break out of the innermost While.
#pragma once

#include "analysis/ir/expr.h"

#include <span>
#include <variant>

namespace warpsmith::ir {

struct Stmt;
using Block = std::vector<Stmt>;

/// Brings a Local or a Private array into scope, for the rest of its block. `value` may be null.
/// A variable has one declaration.
struct Declare {
  Var variable;
  Expr value;
};

struct Assign {
  Var variable;
  Expr value;
};

/// `target` is the Load that would read the place.
struct Store {
  Expr target;
  Expr value;
};

struct If {
  Expr condition;
  Block then;
  Block otherwise;
};

enum class Unrolling : uint8_t { CompilersChoice, Full, Never, InFours };

/// `for (counter = begin; counter < end; counter += step)`. The three expressions have the counter's type (32 bits or
/// more), hold no Load and do not change in the loop. The body neither assigns the counter nor breaks.
struct For {
  Var counter;
  Expr begin;
  Expr end;
  Expr step;
  Block body;
  Unrolling unrolling = Unrolling::CompilersChoice;
};

/// Any other loop.
struct While {
  Expr condition;
  Block body;
};

struct Break {};

enum class EffectKind : uint8_t {
  Atomic,  ///< Reads and writes `target`.
  Barrier, ///< __syncthreads and its kin.
  Warp,    ///< Shuffles, votes and __syncwarp, also as inline PTX.
  Fence,
  /// Code that is not modelled. With a `target`, which is then Anywhere, it may do all that a thread can: use memory,
  /// wait for other threads, and ask where it runs. Without, it only has to happen once, and in the thread's order.
  Opaque,
};

/// The name of an Opaque effect whose arguments are an address and the value that it reads or writes there.
inline constexpr const char *kVolatileAccess = "volatile";

/// The names of the Opaque effects by which a rewrite uses tensor cores start so. Each is a helper of the output.
inline constexpr const char *kMultiplyMatrices = "mma_";

/// The name of the Opaque effect, also a helper of the output, that waits for a thread's asynchronous Transfers.
inline constexpr const char *kAwaitCopies = "await_copies";

/// A call of the CUDA function `name`, with the address of `target` (a Load, or null) before `arguments`.
/// It declares `result`, unless that is null.
struct Effect {
  EffectKind kind;
  std::string name;
  Var result;
  Expr target;
  std::vector<Expr> arguments;
  /// If not empty, it is this statement, written as Node::code is. The operand after its arguments is `result`.
  std::string code;
  /// So many of the last arguments are places that it assigns. Nothing else assigns those.
  size_t outputs = 0;
  /// For an atomic that is yet to be privatized or sent: the original sent its argument within a block's total.
  bool isPartOfTotal = false;

  std::span<const Expr> assigned() const { return std::span(arguments).last(outputs); }
};

/// Copies `count` adjacent elements between memory and a Private array, in accesses of `width` bytes. Both places are
/// Loads of their first element. Only rewrites make these.
struct Transfer {
  Expr memory;
  Expr registers;
  int count;
  int width;
  bool toMemory;
  /// If false, `memory` may have any alignment, and a read touches the whole of each aligned word that it needs.
  bool aligned;
  /// If so, `registers` is shared memory, which one access fills by the time that the thread's next kAwaitCopies ends.
  bool isAsynchronous = false;
  /// For a read of bytes in words: whether they are put into words again.
  bool isRepacked = false;
};

struct Stmt {
  std::variant<Declare, Assign, Store, If, For, While, Break, Effect, Transfer> node;
  Location location;

  template <typename T>
  const T *as() const {
    return std::get_if<T>(&node);
  }
  template <typename T>
  T *as() {
    return std::get_if<T>(&node);
  }
};

struct Kernel {
  /// An identifier: no namespace and no template arguments.
  std::string name;
  Location location;
  /// One Parameter or Buffer for each scalar or pointer in the arguments, members of structs included.
  std::vector<Var> parameters;
  Block body;
  /// From __launch_bounds__, or 0.
  int maxThreadsPerBlock = 0;
  /// If not 0, the compiler is to leave registers for so many blocks on a multiprocessor, and no more.
  int residentBlocks = 0;
  /// Whether the user's flags leave float division correctly rounded, denormals included.
  bool dividesExactly = false;
  /// Whether each float sum is rounded by itself, so that only what is spelled as fused may be.
  bool roundsSums = false;
  /// Bools over the parameters and the launch's sizes. `body` is the user's kernel only where they all hold.
  std::vector<Expr> assertions;
  /// Whether it follows pointers or handles that it finds in memory or gets as numbers.
  bool followsUnknownPointers = false;
  /// Whether it holds library code that is chosen by the architecture.
  bool dependsOnTarget = false;
  /// Whether its source tells the compiler to assume something, which `body` leaves out.
  bool makesPromises = false;
};

} // namespace warpsmith::ir

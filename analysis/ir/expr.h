// Variables and expressions. Expressions are immutable, shared and free of side effects.
#pragma once

#include "analysis/ir/type.h"
#include "support/error.h"

#include "analysis/ir/shape.h"
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace warpsmith::ir {

enum class Storage : uint8_t {
  Local,     ///< A thread's scalar.
  Parameter, ///< A scalar that is fixed for the whole launch; never assigned.
  Buffer,    ///< A pointer parameter. As a value it is its address, of type U64.
  Private,   ///< A thread's array.
  Shared,    ///< A __shared__ array; `count` is 0 if it is the dynamic one.
  Device,    ///< One of the user's __device__ variables.
  Constant,  ///< One of the user's __constant__ variables.
  Table,     ///< An array whose contents are known at compile time.
  /// All memory, indexed by address. It may overlap any Buffer or Device variable. A Private or Shared array whose
  /// address is used as a value is reached through this alone.
  Anywhere,
};

struct Variable {
  /// An identifier, the user's where there is one. It need not be unique.
  std::string name;
  /// The value's type, or for memory the element's (U8 if it holds a mix of types).
  Type type = Type::Void;
  Storage storage = Storage::Local;
  /// The number of elements in an array. A Buffer that has one is passed by value.
  int64_t count = 0;
  /// What the declared type promises about the address of memory, in bytes; 0 means sizeOf(type).
  int alignment = 0;
  /// The contents of a Table, or those of a Private array when it is declared (all `count` of them, or none).
  std::vector<Scalar> initial;
  /// How the user's code names it: `view.data` for a parameter's member, `::filters::mask` for a global. For a
  /// member without such a name it is an expression in brackets, which only plans use.
  std::string source;
  /// The linker's name for a Device or Constant variable.
  std::string symbol;
  /// Where a Parameter or Buffer lies among the kernel's arguments.
  int argument = -1;
  int byteOffset = 0;
  bool isRestrict = false;
  /// For a Private array that only a rare path uses, and that is worth no faster home.
  bool isSeldomUsed = false;
  /// The user's type: for a Buffer that of an element, and for other memory that of the variable.
  std::shared_ptr<const Shape> shape;
  /// For a member of a struct, that struct, and the way from it as in `.centre.x`.
  std::shared_ptr<const Whole> whole;
  std::string path;
  /// Set by makeVariable. It orders variables by creation, so that output does not depend on addresses.
  uint64_t id = 0;
};

using Var = std::shared_ptr<const Variable>;

struct ByCreation {
  bool operator()(const Var &a, const Var &b) const { return a->id < b->id; }
};
using VarSet = std::set<Var, ByCreation>;
template <typename T>
using VarMap = std::map<Var, T, ByCreation>;

Var makeVariable(Variable variable);
Var makeLocal(std::string name, Type type);
bool isMemory(const Var &variable);
/// Whether other threads, or the host, may see and change the memory.
bool isGlobal(const Var &variable);

/// Operands have the same type, which is also the result's, except as noted. There are no implicit conversions, and
/// arithmetic is done in 32 bits or more. Signed overflow is undefined, as in C++.
enum class Op : uint8_t {
  Constant,
  Variable,
  ThreadIdx, ///< This and the next three are U32 and have a `dimension`.
  BlockIdx,
  BlockDim,
  GridDim,
  Load, ///< Reads `variable` at the byte offset operand * unit. The operand may have any integer type.
  Cast, ///< A C++ conversion of the value.
  Neg,
  BitNot,
  Not,
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  Shl, ///< The count may have any integer type.
  Shr,
  And,
  Or,
  Xor,
  Min, ///< Integers only; fminf and its kin are calls.
  Max,
  Lt, ///< Comparisons give Bool.
  Le,
  Gt,
  Ge,
  Eq,
  Ne,
  LogicalAnd, ///< These three evaluate only the operands that they need.
  LogicalOr,
  Select,
  Fma,        ///< a * b + c, rounded once.
  RoundedMul, ///< A product that the compiler may not contract.
  Call,       ///< A pure CUDA function of scalars, such as `expf` or `__popc`, whose `name` fixes its types.
};

/// Calls that give one result of `sincos`, for floats and doubles alike.
inline constexpr const char *kPairedSine = "paired_sine", *kPairedCosine = "paired_cosine";
/// Calls that divide floats by way of the divisor's reciprocal. Their names say which dividends they take.
inline constexpr const char *kDivideWhole = "divide_whole", *kDivideNegative = "divide_negative",
                            *kDivideAny = "divide_any";
/// The same for any two doubles.
inline constexpr const char *kDivideDoubles = "divide_doubles";
/// `powf` with a constant whole exponent of 2 or more.
inline constexpr const char *kWholePower = "power_without_branches";
/// A float's whole part, held to the range of a U8. A NaN gives 0.
inline constexpr const char *kSaturate = "saturated_byte";

/// The functions by which the output adds to a library function's last product, or scales it, without rounding that.
inline constexpr const char *kFusedSum = "fused_sum", *kFusedScale = "fused_scale";
/// A product of floats that is scaled by a power of two before it is rounded.
inline constexpr const char *kOpenProduct = "open_product";

/// Gives its operand, in a way that no compiler sees through.
inline constexpr const char *kAtRunTime = "at_run_time";

struct Node;
using Expr = std::shared_ptr<const Node>;

struct Node {
  Op op = Op::Constant;
  Type type = Type::Void;
  std::vector<Expr> operands;
  Scalar value;
  Var variable;
  int dimension = 0;
  int unit = 0;
  std::string name;
  /// For a Call that is not just `name(operands)`, its code. `$0` stands for the first operand, `$*0` for the same as
  /// a pointer, `$w` for the namespace of the output's helpers, and `$$` for a dollar sign.
  std::string code;

  // These take no part in comparisons.

  /// Of a Load, for diagnostics.
  std::shared_ptr<const Location> location;
  /// A bit for each operand that the compiler must not come to know; see facts/compile_time.h.
  uint8_t runTimeOperands = 0;
  /// Of a float division: whether it is a constant expression in the source.
  bool isConstantInSource = false;
};

Expr constant(Scalar value);
Expr integer(Type type, int64_t value);
Expr boolean(bool value);
Expr ref(const Var &variable);
Expr builtin(Op op, int dimension);
Expr load(Type type, const Var &memory, Expr index, int unit, const Location &location = {});
/// Returns `value` itself if it has that type already, and converts integer constants at once.
Expr cast(Type type, Expr value);
Expr unary(Op op, Expr operand);
/// Throws std::logic_error if the operands' types do not agree.
Expr binary(Op op, Expr left, Expr right);
Expr select(Expr condition, Expr ifTrue, Expr ifFalse);
Expr fma(Expr a, Expr b, Expr c);
Expr call(Type type, std::string name, std::vector<Expr> arguments, std::string code = "");
Expr withOperands(const Expr &expr, std::vector<Expr> operands);
Expr withRunTimeOperands(const Expr &expr, uint8_t operands);
/// A sum into which the compiler has to fuse the multiplication that ends a call or a division. It is one Call, so
/// that no rewrite takes it apart.
struct FusedCall {
  Expr product;
  bool isNegated = false;
  Expr addend;
  /// Whether it is no sum, and `addend` is a power of two that scales the product.
  bool scales = false;
};
Expr fusedCall(const FusedCall &parts);
std::optional<FusedCall> asFusedCall(const Expr &node);
/// The opposite of a Bool, without a Not where there is a way.
Expr negate(const Expr &condition);

bool isComparison(Op op);
/// Whether its first operand decides which of the others are evaluated.
bool isLazy(const Expr &node);
/// Whether it is a call of kPairedSine or kPairedCosine.
bool isPairedCall(const Node &node);
/// Whether it is a call of kDivideWhole, kDivideNegative or kDivideAny.
bool isDividingCall(const Node &node);
/// Whether it calls a function that the output defines.
bool isHelperCall(const Node &node);
/// Such a call is pure within a launch, but it needs a valid handle, and reads memory that the IR cannot name.
bool readsTexture(const Node &node);
bool isBuiltin(Op op);
/// The value of an integer or Bool constant.
std::optional<int64_t> integerValue(const Expr &expr);
/// Whether it is a constant with no bit set, which -0 is not.
bool isZero(const Expr &expr);

/// A total order on structure: negative, zero or positive.
int compare(const Expr &a, const Expr &b);
inline bool same(const Expr &a, const Expr &b) { return compare(a, b) == 0; }
struct ByStructure {
  bool operator()(const Expr &a, const Expr &b) const { return compare(a, b) < 0; }
};

} // namespace warpsmith::ir

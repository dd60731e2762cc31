#include "analysis/frontend/lift/intrinsics.h"

#include "analysis/structure/arithmetic.h"

#include "analysis/structure/assertions.h"
#include "support/text.h"
#include <algorithm>
#include <cmath>

namespace warpsmith::frontend::lift {

using namespace ir;
using structure::convert;
using structure::operate;

namespace {

using Arguments = std::vector<Expr>;

// Each list is a set of words between spaces.

/// Functions of doubles whose float forms end in `f`.
constexpr std::string_view kMath =
    " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc"
    " erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod hypot ilogb j0 j1 jn ldexp lgamma"
    " llrint llround log log10 log1p log2 logb lrint lround nearbyint nextafter norm3d norm4d normcdf normcdfinv pow"
    " rcbrt remainder rhypot rint rnorm3d rnorm4d round rsqrt scalbn sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1"
    " yn ";
constexpr std::string_view kClassifiers = " isfinite isinf isnan signbit ";

/// Functions that are not overloaded.
constexpr std::string_view kFixed =
    " __brev __brevll __byte_perm __clz __clzll __cosf __double2hiint __double2loint __double_as_longlong __exp10f"
    " __expf __fdividef __ffs __ffsll __float_as_int __float_as_uint __funnelshift_l __funnelshift_lc __funnelshift_r"
    " __funnelshift_rc __hadd __hiloint2double __int_as_float __log10f __log2f __logf __longlong_as_double __mul24"
    " __mul64hi __mulhi __popc __popcll __powf __rhadd __sad __saturatef __sinf __tanf __tanhf __uhadd __uint_as_float"
    " __umul24 __umul64hi __umulhi __urhadd __usad fdividef ";
/// The same, with a rounding mode at the end of the name.
constexpr std::string_view kRounded =
    " __dadd __ddiv __dmul __double2float __double2int __double2ll __double2uint __double2ull __drcp __dsqrt __dsub"
    " __fadd __fdiv __float2int __float2ll __float2uint __float2ull __fma __fmaf __fmul __frcp __frsqrt __fsqrt __fsub"
    " __int2double __int2float __ll2double __ll2float __uint2double __uint2float __ull2double __ull2float ";
/// The same, with the number of lanes at the end of the name.
constexpr std::string_view kPacked =
    " __vabs __vabsdiffs __vabsdiffu __vabsss __vadd __vaddss __vaddus __vavgs __vavgu __vcmpeq __vcmpges __vcmpgeu"
    " __vcmpgts __vcmpgtu __vcmples __vcmpleu __vcmplts __vcmpltu __vcmpne __vhaddu __vmaxs __vmaxu __vmins __vminu"
    " __vneg __vnegss __vsads __vsadu __vseteq __vsetges __vsetgeu __vsetgts __vsetgtu __vsetles __vsetleu __vsetlts"
    " __vsetltu __vsetne __vsub __vsubss __vsubus ";

constexpr std::string_view kAtomics = " atomicAdd atomicAnd atomicCAS atomicDec atomicExch atomicInc atomicMax"
                                      " atomicMin atomicOr atomicSub atomicXor ";
constexpr std::string_view kWarp =
    " __activemask __all_sync __any_sync __ballot_sync __match_any_sync __reduce_add_sync __reduce_and_sync"
    " __reduce_max_sync __reduce_min_sync __reduce_or_sync __reduce_xor_sync __shfl_down_sync __shfl_sync"
    " __shfl_up_sync __shfl_xor_sync __syncwarp __uni_sync ";

bool among(std::string_view list, std::string_view name) {
  return list.find(" " + std::string(name) + " ") != std::string_view::npos;
}

/// Whether `name` is a word of `list` followed by one of `suffixes`.
bool among(std::string_view list, std::string_view name, std::initializer_list<std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view suffix) {
    return name.ends_with(suffix) && among(list, name.substr(0, name.size() - suffix.size()));
  });
}

bool isIntegerParameter(std::string_view name, size_t position) {
  return among(position == 0 ? " jn yn " : " ldexp scalbn ", name);
}

/// `name` is the double form's. As in C++, it works in float only if all its real arguments are floats.
Expr math(const std::string &name, Arguments arguments, Type result) {
  Type real = Type::F32;
  for (size_t i = 0; i < arguments.size(); ++i)
    if (!isIntegerParameter(name, i) && arguments[i]->type != Type::F32) real = Type::F64;
  for (size_t i = 0; i < arguments.size(); ++i)
    arguments[i] = convert(isIntegerParameter(name, i) ? Type::I32 : real, arguments[i]);
  if (name == "fma") return fma(arguments.at(0), arguments.at(1), arguments.at(2));
  if (among(kClassifiers, name)) return call(Type::Bool, name, std::move(arguments));
  return call(isFloat(result) ? real : result, real == Type::F32 ? name + "f" : name, std::move(arguments));
}

Expr extreme(bool isMin, const Arguments &arguments, Type result) {
  if (isFloat(result)) return math(isMin ? "fmin" : "fmax", arguments, result);
  return operate(isMin ? Op::Min : Op::Max, convert(result, arguments.at(0)), convert(result, arguments.at(1)));
}

Expr absolute(const Arguments &arguments, Type result) {
  if (isFloat(result)) return math("fabs", arguments, result);
  if (const auto known = integerValue(arguments.at(0)); known && *known > INT32_MIN)
    return integer(result, std::abs(*known));
  return call(result, result == Type::I64 ? "llabs" : "abs", arguments);
}

/// Clang's threadIdx and its kin read registers through builtins.
Expr specialRegister(std::string_view name) {
  constexpr std::string_view prefix = "__nvvm_read_ptx_sreg_";
  static const std::map<std::string_view, Op> registers{
      {"tid_", Op::ThreadIdx}, {"ctaid_", Op::BlockIdx}, {"ntid_", Op::BlockDim}, {"nctaid_", Op::GridDim}};
  if (!name.starts_with(prefix) || name.back() < 'x' || name.back() > 'z') return nullptr;
  const auto found = registers.find(name.substr(prefix.size(), name.size() - prefix.size() - 1));
  return found == registers.end() ? nullptr : convert(Type::I32, builtin(found->second, name.back() - 'x'));
}

} // namespace

bool isPureIntrinsic(std::string_view name) {
  return specialRegister(name) || among(kMath, name, {"", "f"}) || among(kClassifiers, name) || among(kFixed, name) ||
         among(" min umin llmin ullmin max umax llmax ullmax abs labs llabs ", name) ||
         among(kRounded, name, {"_rn", "_rz", "_ru", "_rd"}) || among(kPacked, name, {"2", "4"});
}

Expr pureIntrinsic(const std::string &name, const Arguments &arguments, Type result) {
  if (arguments.empty()) return specialRegister(name);
  if (among(kMath, name) || among(kClassifiers, name)) return math(name, arguments, result);
  if (among(kMath, name, {"f"})) return math(name.substr(0, name.size() - 1), arguments, result);
  if (among(" min umin llmin ullmin ", name)) return extreme(true, arguments, result);
  if (among(" max umax llmax ullmax ", name)) return extreme(false, arguments, result);
  if (among(" abs labs llabs ", name)) return absolute(arguments, result);
  if (among(" __fmul_rn __dmul_rn ", name)) return binary(Op::RoundedMul, arguments.at(0), arguments.at(1));
  if (among(" __fmaf_rn __fma_rn ", name)) return math("fma", arguments, result);
  // This is how CUDA's headers spell infinity.
  if (among(" __int_as_float __longlong_as_double ", name) && arguments[0]->op == Op::Constant) {
    const Scalar known = Scalar::ofBytes(result, &arguments[0]->value.bits);
    if (!std::isnan(known.asDouble())) return constant(known);
  }
  return call(result, name, arguments);
}

std::string relaxedAtomic(std::string_view name, Type type, int64_t order, int64_t scope) {
  constexpr std::array kScopes{"_block", "_block", "", "", "_system"};
  const std::string operation(name.substr(name.rfind('_') + 1));
  const bool exists = type == Type::I32 || type == Type::U32 || (type == Type::U64 && operation != "sub") ||
                      (isFloat(type) && operation == "add");
  if (!exists || order != 0 || scope < 0 || scope >= std::ssize(kScopes)) return "";
  return concat("atomic", static_cast<char>(std::toupper(operation[0])), operation.substr(1), kScopes.at(scope));
}

std::optional<Reach> reachOfFunction(std::string_view name) {
  if (among(" frexp modf remquo sincospi scalbln ", name, {"", "f"}) ||
      among(" __dp4a __dp2a_lo __dp2a_hi __fns ", name) || name.starts_with("__vi") ||
      name.starts_with("__fmaf_ieee_") || (name.starts_with("tex") && name.size() > 3))
    return Reach::Values;
  if (name == "printf" || name == structure::kFailedAssertion || name.starts_with("surf")) return Reach::Outside;
  if (among(" __ldcg __ldcv __ldlu __stwt clock clock64 malloc free __trap __nanosleep ", name) ||
      name.starts_with("__nv_atomic_"))
    return Reach::Everything;
  return std::nullopt;
}

std::optional<EffectKind> effectKindOf(std::string_view name) {
  if (among(kAtomics, name, {"", "_block", "_system"}) ||
      among(" __nv_atomic_ __nv_atomic_fetch_ ", name, {"add", "sub", "and", "or", "xor", "min", "max", "load_n"}))
    return EffectKind::Atomic;
  if (among(" __syncthreads ", name, {"", "_and", "_or", "_count"}) || name == "__barrier_sync")
    return EffectKind::Barrier;
  if (among(" __threadfence ", name, {"", "_block", "_system"})) return EffectKind::Fence;
  if (among(kWarp, name)) return EffectKind::Warp;
  return std::nullopt;
}

// __ldcg and __ldcv are left out, because programs use them to see what other blocks wrote.
bool isHintedLoad(std::string_view name) { return among(" __ldg __ldca __ldcs ", name); }
bool isHintedStore(std::string_view name) { return among(" __stwb __stcs __stcg ", name); }

} // namespace warpsmith::frontend::lift

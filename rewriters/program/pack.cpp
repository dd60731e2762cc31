#include "rewriters/program/pack.h"

#include "analysis/facts/magnitude.h"
#include "analysis/ir/half.h"
#include "rewriters/program/layout.h"
#include "support/text.h"

#include <algorithm>
#include <cmath>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// The largest half is 65504; the rest is room for rounding.
constexpr double kSafeForHalves = 60000;

/// Tells whether every value of an expression survives the way through one narrower type.
class Fit {
public:
  Fit(const Block &body, const Facts &known, Type narrow) : body_(body), known_(known), narrow_(narrow) {}

  bool holds(const Expr &value) {
    if (isInteger(value->type) && !isFloat(narrow_) && holdsRange(known_.rangeOf(value))) return true;
    if (value->op == Op::Select) return holds(value->operands[1]) && holds(value->operands[2]);
    if (value->op == Op::Variable && value->variable->storage == Storage::Local) return holdsVariable(value->variable);
    if (!isFloat(value->type)) return false;
    if (value->op == Op::Constant) return holdsNumber(value->value.asDouble());
    if (value->op != Op::Cast) return false;
    const Expr &source = value->operands[0];
    return source->type == narrow_ ||
           (!isFloat(source->type) && !isFloat(narrow_) && holdsRange(known_.rangeOf(source)));
  }

private:
  bool holdsRange(const facts::Interval &range) const {
    const facts::Wide count = facts::Wide{1} << (8 * sizeOf(narrow_)), least = isSigned(narrow_) ? -count / 2 : 0;
    return range.low >= least && range.high < least + count;
  }

  bool holdsNumber(double number) const {
    if (isFloat(narrow_)) return static_cast<double>(static_cast<float>(number)) == number;
    const bool isWhole =
        std::abs(number) < INT32_MAX && number == std::trunc(number) && !(number == 0 && std::signbit(number));
    return isWhole && holdsRange({static_cast<int64_t>(number), static_cast<int64_t>(number)});
  }

  bool holdsVariable(const Var &variable) {
    if (!seen_.insert(variable).second) return true;
    bool isSet = false;
    const bool strays = anyStmt(body_, [&](const Stmt &stmt) {
      const auto *assign = stmt.as<Assign>();
      if ((assign ? assign->variable : declaredBy(stmt)) != variable) return false;
      isSet = true;
      return (!assign && !stmt.as<Declare>()) ||
             !std::ranges::all_of(expressionsOf(stmt), [&](const Expr &value) { return holds(value); });
    });
    return isSet && !strays;
  }

  const Block &body_;
  const Facts &known_;
  Type narrow_;
  VarSet seen_;
};

/// Nothing stands for half precision.
std::optional<Type> narrowestType(Program &work, const Nest &producer, const Product &product, bool mayHalve) {
  const Facts known = enter(work, producer);
  Location where;
  for (const Type narrow : {Type::U8, Type::I8, Type::U16, Type::I16, Type::U32, Type::I32, Type::F32}) {
    if (sizeOf(narrow) >= sizeOf(product.type)) break;
    const auto overflows = [&](const Stmt &stmt) {
      const auto *store = stmt.as<Store>();
      where = stmt.location;
      return store && store->target->variable == product.buffer &&
             !Fit(producer.body, known, narrow).holds(store->value);
    };
    if (!anyStmt(producer.body, overflows)) return narrow;
  }
  if (mayHalve && product.type == Type::F32 &&
      facts::largestStored(producer.body, product.buffer, known) <= kSafeForHalves)
    return std::nullopt;
  throw Refusal(concat("the values of ", product.buffer->name, " are not known to fit a narrower type"), where);
}

Expr narrowed(const Expr &access, Type narrow) {
  if (access->unit % sizeOf(access->type) != 0) throw Refusal(concat(access->variable->name, " is addressed in bytes"));
  return load(narrow, access->variable, access->operands[0], access->unit / sizeOf(access->type) * sizeOf(narrow),
              access->location ? *access->location : Location());
}

} // namespace

std::string_view packBuffer(Program &work, Nest &producer, Nest &consumer, const Var &buffer, bool mayHalve) {
  if (buffersWrittenIn(consumer.body).contains(buffer)) throw Refusal(concat("both launches write ", buffer->name));
  const Product product = productOf(work, producer, buffer);
  const std::optional<Type> exact = narrowestType(work, producer, product, mayHalve);
  const Type narrow = exact.value_or(Type::U16);
  const auto convert = [&](Type type, const char *function, const Expr &value) {
    return exact ? cast(type, value) : halfCall(Type::F16, type, function, {value});
  };
  const Facts known = enter(work, consumer);
  replaceLoads(consumer.body, buffer, [&](const LoadSite &site) {
    sourceOf(work, site.load, site.conditions, product, producer, known);
    return convert(product.type, "__half2float", narrowed(site.load, narrow));
  });
  editEachStmt(producer.body, [&](Stmt &stmt) {
    if (auto *store = stmt.as<Store>(); store && store->target->variable == buffer)
      *store = {narrowed(store->target, narrow), convert(narrow, "__float2half_rn", store->value)};
  });
  return exact ? spelling(narrow) : spelling(Type::F16);
}

} // namespace warpsmith::rewrite

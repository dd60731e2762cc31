#include "rewriters/program/recompute.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/passes/scalar/simplify.h"
#include "rewriters/program/layout.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr double kUnknownTrips = 1000;

double likelyTrips(const Program &work, const Stmt &stmt, const Facts &known) {
  const For *loop = stmt.as<For>();
  if (!loop) return stmt.as<While>() ? kUnknownTrips : 1;
  const auto sampled = [&](const Expr &value) { return evaluate(known.expand(value), work.plan.sample); };
  const Polynomial span = known.valueOf(loop->end) - known.valueOf(loop->begin);
  const auto end = sampled(loop->end), step = sampled(loop->step);
  const int64_t length = Facts::isUniform(span) ? work.plan.onSample(span).value_or(0) : end ? end->bits : 0;
  return length > 0 && step && step->bits > 0 ? static_cast<double>(length) / static_cast<double>(step->bits)
                                              : kUnknownTrips;
}

/// The sum of the nodes' weights over one run of the block.
double weigh(const Program &work, const Block &block, const Facts &known,
             const std::function<double(const Expr &)> &weight) {
  double total = 0;
  for (const Stmt &stmt : block) {
    for (const Expr &expr : expressionsOf(stmt)) forEachNode(expr, [&](const Expr &node) { total += weight(node); });
    for (const Block *inner : blocksOf(stmt))
      total += likelyTrips(work, stmt, known) * weigh(work, *inner, known, weight);
  }
  return total;
}

/// The part of a producer's body that computes one buffer, with a variable for each place in the stead of its stores.
struct Slice {
  Block body;
  std::map<int64_t, Var> values;
};

Slice sliceOf(Program &work, const Nest &producer, const Product &product) {
  const Facts known = enter(work, producer);
  Slice slice{producer.body};
  VarSet values;
  for (const int64_t place : product.places)
    values.insert(slice.values[place] = makeLocal(product.buffer->name + "_value", product.type));
  editEachBlock(slice.body, [&](Block &block) {
    for (Stmt &stmt : block) {
      if (const auto *effect = stmt.as<Effect>(); effect && effect->result)
        throw Refusal("the result of an atomic cannot be computed twice", stmt.location);
      const auto *store = stmt.as<Store>();
      if (!store || store->target->variable != product.buffer) continue;
      const auto place = known.assuming(work.plan.requiring(known, "indices do not wrap around"), [&] {
        return product.layout.placeOf(store->target, producer, known).asConstant();
      });
      stmt.node = Assign{slice.values.at(place.value()), store->value};
    }
    std::erase_if(block, [](const Stmt &stmt) { return targetOf(stmt) && isGlobal(targetOf(stmt)->variable); });
  });
  structure::removeDeadCode(slice.body, values);
  return slice;
}

class Inliner {
public:
  Inliner(Program &work, const Nest &producer, const Product &product, const Slice &slice, const Nest &consumer)
      : work_(work), producer_(producer), product_(product), slice_(slice), known_(enter(work, consumer)) {}

  Expr operator()(const LoadSite &site) {
    const Source source = sourceOf(work_, site.load, site.conditions, product_, producer_, known_);
    const std::map<int64_t, Var> &values = valuesAt(source.point, site);
    if (const auto place = source.place.asConstant()) return ir::ref(values.at(*place));
    const Expr place = known_.toExpr(source.place);
    Expr chosen;
    for (const auto &[offset, value] : values)
      chosen = chosen ? select(eq(place, offset), ir::ref(value), chosen) : ir::ref(value);
    return chosen;
  }

private:
  struct Computed {
    std::vector<Polynomial> point;
    std::map<int64_t, Var> values;
  };

  /// The channels of a pixel are separate loads, which share one copy of the producer.
  const std::map<int64_t, Var> &valuesAt(const std::vector<Polynomial> &point, const LoadSite &site) {
    const VarSet inScope = declaredAtTop(*site.before);
    for (const Computed &earlier : reusable_)
      if (earlier.point == point && inScope.contains(earlier.values.begin()->second)) return earlier.values;

    latest_ = {point, {}};
    Block code = duplicate(slice_.body), indices;
    VarMap<Var> names;
    for (const auto &[place, value] : slice_.values) {
      names[value] = latest_.values[place] = makeVariable(*value);
      site.before->push_back(Stmt{Declare{names[value], nullptr}});
    }
    bool isStable = true;
    for (size_t axis = 0; axis < point.size(); ++axis) {
      const Var &index = producer_.axes[axis].index;
      const Expr value = cast(Type::I32, known_.toExpr(point[axis]));
      isStable = isStable && known_.isStable(value);
      indices.push_back(Stmt{Declare{names[index] = makeLocal("from_" + index->name, Type::I32), value}});
    }
    rename(code, names);
    code.insert(code.begin(), indices.begin(), indices.end());
    for (size_t i = site.withinStatement.size(); i-- > 0;)
      code = {Stmt{If{site.withinStatement[i], std::move(code), {}}}};
    append(*site.before, std::move(code));
    if (isStable && site.withinStatement.empty()) reusable_.push_back(latest_);
    return latest_.values;
  }

  static VarSet declaredAtTop(const Block &block) {
    VarSet declared;
    for (const Stmt &stmt : block)
      if (stmt.as<Declare>()) declared.insert(declaredBy(stmt));
    return declared;
  }

  Program &work_;
  const Nest &producer_;
  const Product &product_;
  const Slice &slice_;
  Facts known_;
  std::vector<Computed> reusable_;
  Computed latest_;
};

} // namespace

double recomputeProducer(Program &work, const Nest &producer, Nest &consumer, bool producerStays) {
  const VarSet produced = buffersWrittenIn(producer.body), written = buffersWrittenIn(consumer.body);
  double added = 0;
  for (const Var &buffer : buffersReadIn(consumer.body)) {
    if (!produced.contains(buffer) || written.contains(buffer)) continue;
    const Product product = productOf(work, producer, buffer);
    const Slice slice = sliceOf(work, producer, product);
    for (const Var &input : buffersReadIn(slice.body))
      if (produced.contains(input) || written.contains(input))
        throw Refusal(concat(buffer->name, " cannot be computed again, since ", input->name, " is overwritten"));

    const auto places = static_cast<double>(product.places.size());
    const Facts known = enter(work, producer);
    // The compiler makes a load once that the slice has twice.
    std::set<Expr, ByStructure> loaded;
    const double each = weigh(work, slice.body, known, [&](const Expr &node) {
      if (isGlobalAccess(node))
        return loaded.insert(withOperands(node, {known.expand(node->operands[0])})).second ? 1 : 0;
      return node->op == Op::Call || (node->op == Op::Div && isFloat(node->type)) ? 1 : 0;
    });
    const double loads = weigh(work, consumer.body, enter(work, consumer),
                               [&](const Expr &node) { return node->variable == buffer ? 1 : 0; });
    const double times = loads / places * pointsOf(work, consumer) / pointsOf(work, producer);
    added += (times - (producerStays ? 0 : 1)) * std::max(each / places, 1.0);

    Inliner inliner(work, producer, product, slice, consumer);
    replaceLoads(consumer.body, buffer, std::ref(inliner));
  }
  enter(work, consumer);
  simplify(work);
  consumer.body = work.nest.body;
  return added;
}

} // namespace warpsmith::rewrite

#include "rewriters/passes/block/tile.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/block/alignment.h"
#include "rewriters/passes/block/block_shape.h"
#include "rewriters/passes/block/shared_tile.h"
#include "rewriters/passes/block/value_tiles.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kSectorBytes = 32;
/// The least number of reads of each element, on average, that is worth a tile.
constexpr double kLeastReuse = 1.1;

/// Puts statements under a condition. What they declare for `later` ones, and plain indices, stay outside it.
Block underCondition(Block run, const Expr &condition, const VarSet &later, const Facts &known) {
  Block outside, inside;
  VarSet unset;
  for (Stmt &stmt : run) {
    const Var variable = stmt.as<For>() ? nullptr : declaredBy(stmt);
    const Expr value = stmt.as<Declare>() ? stmt.as<Declare>()->value : nullptr;
    if (value && known.isStable(value) && !mentions(value, unset)) {
      outside.push_back(std::move(stmt));
      continue;
    }
    if (variable) unset.insert(variable);
    if (!variable || !later.contains(variable)) {
      inside.push_back(std::move(stmt));
      continue;
    }
    outside.push_back(Stmt{Declare{variable, nullptr}, stmt.location});
    if (value) inside.push_back(Stmt{Assign{variable, value}, stmt.location});
    if (auto *effect = stmt.as<Effect>()) {
      const Var returned = effect->result = makeVariable(*variable);
      append(inside, {std::move(stmt), Stmt{Assign{variable, ref(returned)}}});
    }
  }
  outside.push_back(Stmt{If{condition, std::move(inside), {}}});
  return outside;
}

class Tiler {
public:
  explicit Tiler(Program &program) : program_(program), known_(program.facts()) {}

  std::vector<std::string> notes;

  /// The new body. The program keeps its old one, which the alias checks need whole.
  Block run() {
    Block body = program_.nest.body;
    // Stores choose where tiles start, since only they need whole accesses.
    if (program_.schedule.has(Rewrite::Vectorize))
      for (const Footprint &stored : footprintsOf(body, true, {}, program_, known_))
        align(program_, stored.buffer, stored.window, kWidestAccess);
    const Expr onlyCopy = integer(Type::I32, 0);
    Block fetches, commits = valuesFor(body, {}, onlyCopy, 1);
    for (const SharedTile &tile : tilesFor(body, {}, nullptr, onlyCopy)) {
      append(fetches, {tile.declareRegisters(), tile.fetch(known_, nullptr, 0)});
      commits.push_back(tile.commit(known_, onlyCopy));
    }
    if (!commits.empty()) commits.push_back(barrier());
    append(fetches, std::move(commits));
    for (const Axis &axis : program_.nest.axes)
      if (axis.band) bands_.insert({axis.band->first, axis.band->last});
    append(fetches, stageLoops(std::move(body), bands_));
    return fetches;
  }

private:
  bool isWorthStaging(const Footprint &footprint, const For *loop) const {
    // A barrier on each trip pays only if the trip is a strip of several.
    const auto isInStrip = [&](const Access &access) {
      return std::ranges::any_of(access.repeats,
                                 [&](const Repeat &repeat) { return !program_.nest.isLane(repeat.counter); });
    };
    if (loop && (!std::ranges::any_of(footprint.accesses, isInStrip) || !advancesWith(footprint, *loop))) return false;
    const CellBox &bounds = footprint.bounds;
    if (footprint.isTransposed(program_))
      return (bounds.high[0] - bounds.low[0] + 1) * sizeOf(footprint.window.type) >= kSectorBytes;
    double cells = 1;
    for (size_t level = 0; level < bounds.low.size(); ++level)
      cells *= static_cast<double>(bounds.high[level] - bounds.low[level] + 1);
    const double reads = static_cast<double>(footprint.window.cells.size()) * threadsPerBlock(program_);
    return footprint.window.cells.size() > 1 && reads >= kLeastReuse * cells;
  }

  /// Whether the next trip's footprint can be had by changing the counter in its polynomial.
  static bool advancesWith(const Footprint &footprint, const For &loop) {
    return !footprint.window.anchor.replaced(ir::ref(loop.counter), 0).mentions({loop.counter});
  }

  /// The code that fills tiles of values. They come first: the loads that they alone needed are then gone.
  Block valuesFor(Block &block, const VarSet &common, const Expr &copy, int copies) {
    ValueTiles tiles = stageValues(block, common, copy, copies, program_, known_);
    notes.insert(notes.end(), tiles.notes.begin(), tiles.notes.end());
    return std::move(tiles.fills);
  }

  /// Points the block's loads at their tiles.
  std::vector<SharedTile> tilesFor(Block &block, const VarSet &common, const For *loop, const Expr &copy) {
    std::vector<SharedTile> tiles;
    std::map<Stmt *, std::map<Expr, Expr>> places;
    for (const Footprint &footprint : footprintsOf(block, false, common, program_, known_)) {
      if (!isWorthStaging(footprint, loop)) continue;
      const std::string &name = footprint.buffer->name;
      const Location &where = footprint.accesses.front().stmt->location;
      if (!makeUnwritten(program_, footprint.buffer)) {
        program_.log.decline(Rewrite::Tile, concat("the kernel may write what it reads of ", name), where);
        continue;
      }
      const auto tile = SharedTile::allocate(program_, footprint, loop ? 2 : 1);
      if (!tile) {
        program_.log.decline(Rewrite::Tile, concat("a block reads too much of ", name, " for shared memory"), where);
        continue;
      }
      for (size_t member = 0; member < footprint.accesses.size(); ++member)
        places[footprint.accesses[member].stmt][footprint.accesses[member].node] = tile->placeOf(member, known_, copy);
      const bool isOperand = loop && !footprint.sweeps.empty() && program_.nest.axes.size() > footprint.sweeps.size();
      if (isOperand || footprint.isTransposed(program_)) program_.log.report(Finding::StagingPays);
      notes.push_back(tile->describe());
      tiles.push_back(*tile);
    }
    replaceNodes(places);
    return tiles;
  }

  bool isCommonLongLoop(const Stmt &stmt, const VarSet &common) const {
    const auto *loop = stmt.as<For>();
    return loop && !(loop->unrolling == Unrolling::Full && tripsOf(*loop)) && integerValue(loop->step) == 1 &&
           std::ranges::all_of(expressionsOf(stmt),
                               [&](const Expr &bound) { return followsFrom(common, bound, known_); });
  }

  /// Only the threads that have a tile run the block, apart from the loops that fill tiles.
  Block stageLoops(Block block, const VarSet &common) {
    Block result, run;
    for (auto at = block.begin(); at != block.end(); ++at) {
      Block staged = isCommonLongLoop(*at, common) ? stageLoop(*at->as<For>(), common) : Block();
      if (staged.empty()) {
        run.push_back(*at);
        continue;
      }
      const Block rest(at, block.end());
      VarSet later = mentionedIn(rest);
      later.merge(changedIn(rest));
      append(result, underCondition(std::exchange(run, {}), ir::ref(program_.nest.hasTile), later, known_));
      append(result, std::move(staged));
    }
    append(result, underCondition(std::move(run), ir::ref(program_.nest.hasTile), {}, known_));
    return result;
  }

  /// Trips use two copies in turn, so that one barrier a trip is enough. Empty if nothing in the loop is staged.
  Block stageLoop(For loop, VarSet common) {
    const bool isNested = common != bands_;
    common.insert(loop.counter);
    const Var copy = makeLocal("copy", Type::I32);
    const size_t stagedBefore = notes.size();
    const Block fills = valuesFor(loop.body, common, ir::ref(copy), 2);
    const std::vector<SharedTile> tiles = tilesFor(loop.body, common, &loop, ir::ref(copy));
    const bool fillsTiles = !fills.empty() || !tiles.empty();
    Block work = stageLoops(std::move(loop.body), common);
    if (notes.size() == stagedBefore) return {};

    const Expr counter = ir::ref(loop.counter), one = integer(counter->type, 1);
    Block result, first, next;
    loop.body = {Stmt{Declare{copy, cast(Type::I32, counter & one)}}};
    append(loop.body, fills);
    for (const SharedTile &tile : tiles) {
      result.push_back(tile.declareRegisters());
      first.push_back(tile.fetch(known_, loop.counter, known_.valueOf(loop.begin)));
      loop.body.push_back(tile.commit(known_, ir::ref(copy)));
      next.push_back(tile.fetch(known_, loop.counter, Polynomial::of(counter) + 1));
    }
    if (fillsTiles) loop.body.push_back(barrier());
    loop.body.push_back(Stmt{If{lt(counter + one, loop.end), std::move(next), {}}});
    append(loop.body, std::move(work));
    loop.unrolling = Unrolling::Never;
    result.push_back(Stmt{If{lt(loop.begin, loop.end), std::move(first), {}}});
    result.push_back(Stmt{std::move(loop)});
    if (isNested && fillsTiles) result.push_back(barrier());
    return result;
  }

  Program &program_;
  Facts known_;
  VarSet bands_;
};

} // namespace

void stageInSharedMemory(Program &program) {
  Program tiled = program;
  if (!fixBlockShape(tiled)) return program.log.decline(Rewrite::Tile, "the launch's axes do not fit those of a block");
  tiled.nest.hasTile = makeLocal("has_tile", Type::Bool);
  Tiler tiler(tiled);
  Block body = tiler.run();
  if (tiler.notes.empty()) {
    program.log.adoptDeclines(tiled.log);
    return program.log.decline(Rewrite::Tile,
                               "no window that every thread reads is shared within a block or transposed");
  }
  tiled.nest.body = std::move(body);
  tiled.log.note(Rewrite::Tile, join(tiler.notes, " + "));
  simplify(tiled);
  program = std::move(tiled);
}

} // namespace warpsmith::rewrite

// A warp that is not whole at the loop runs it as it was.
#include "rewriters/passes/late/stage_rows.h"

#include "analysis/structure/dead_code.h"
#include "rewriters/analyses/phases.h"
#include "rewriters/analyses/row_streams.h"
#include "rewriters/core/block_code.h"
#include "rewriters/passes/nest/product_operand.h"
#include "support/text.h"

#include <algorithm>
#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// The loads that a lane has in flight for each stream.
constexpr int kTurnsAtOnce = 8;

class RowStager {
public:
  RowStager(Program &program, const For &loop, RowStreams streams, const Var &lane, const Var &warp)
      : program_(program), loop_(loop), streams_(std::move(streams)), lane_(lane), warp_(warp),
        trips_(
            static_cast<int>(std::bit_floor<unsigned>(std::clamp(program.schedule.unroll, kTurnsAtOnce, kWarpSize)))),
        cellsOfWarp_(kWarpSize * (streams_.sharesRange ? trips_ : trips_ + 1)) {}

  /// Nothing if the tiles do not fit.
  std::optional<Block> write() {
    if (!allocateTiles()) return std::nullopt;
    const Var present = makeLocal("present", Type::U32), isStaged = makeLocal("is_staged", Type::Bool);
    const Stmt staged{If{ir::ref(isStaged), streams_.sharesRange ? windows() : rounds(), duplicate({Stmt{loop_}})}};
    Block code{Stmt{Declare{begin_, loop_.begin}}, Stmt{Declare{end_, loop_.end}},
               Stmt{Effect{EffectKind::Warp, "__activemask", present}}, Stmt{Declare{isStaged, eq(present, -1)}}};
    if (streams_.sharesRange) {
      const Var next = makeLocal("next_begin", type()), follow = makeLocal("rows_follow", Type::I32);
      code.push_back(
          Stmt{If{ir::ref(isStaged),
                  {shuffle("__shfl_down_sync", next, ir::ref(begin_), asInt(1)),
                   vote("__all_sync", follow, both(le(begin_, end_), either(eq(next, end_), eq(lane_, kWarpSize - 1)))),
                   Stmt{Assign{isStaged, ne(follow, 0)}}},
                  {}}});
    }
    code.push_back(staged);
    return code;
  }

  int trips() const { return trips_; }

private:
  /// What a lane moves on one turn: whether it moves anything, for which values, and its cell in the warp's tile.
  struct Turn {
    Expr isThere, cell;
    VarMap<Expr> values;
  };

  Type type() const { return loop_.counter->type; }
  Expr wide(const Expr &number) const { return cast(type(), number); }

  /// `to - from`, but at most `most`. It does not overflow, and `from` is not the greater.
  Expr distance(const Expr &from, const Expr &to, int most) const {
    const Type natural = integerType(sizeOf(type()), false);
    return cast(Type::I32, least(cast(natural, to) - cast(natural, from), most));
  }

  /// Few lanes of a warp have trips in one window, so each load of theirs counts, and one brings both of a pair.
  bool isPair() const {
    const std::vector<Expr> &loads = streams_.loads;
    return streams_.sharesRange && loads.size() == 2 && streams_.stores.empty() && loads[0]->type == loads[1]->type;
  }

  bool allocateTiles() {
    const int64_t count = int64_t{cellsOfWarp_} * threadsPerBlock(program_) / kWarpSize;
    const auto allocate = [&](const std::string &name, Type type, int64_t cells) {
      return allocateShared(program_, name, type, cells, program_.target.largestShared);
    };
    const Var pairs = isPair() ? allocate("row_pairs", streams_.loads[0]->type, 2 * count) : nullptr;
    for (const auto *places : {&streams_.loads, &streams_.stores}) {
      for (const Expr &place : *places) {
        tiles_[place] = isPair() ? pairs : allocate(place->variable->name + "_rows", place->type, count);
        if (!tiles_[place]) return false;
      }
    }
    return true;
  }

  Expr inTile(const Expr &place, const Expr &cell) const {
    Expr index = warp_ * cellsOfWarp_ + cell;
    if (isPair()) index = index * 2 + (same(place, streams_.loads[0]) ? 0 : 1);
    return load(place->type, tiles_.at(place), index, sizeOf(place->type));
  }

  /// Each stream's loads are all made before the next stream needs them.
  Block fetch(const Var &turn, const Turn &own) const {
    Block code, kept;
    std::map<Expr, Expr, ByStructure> fetched;
    const auto each = [&](Block body) {
      return duplicate({Stmt{countedLoop(turn, kTurnsAtOnce, std::move(body))}}).front();
    };
    const std::function<Expr(const Expr &)> resolved = [&](const Expr &node) {
      if (fetched.contains(node)) return fetched.at(node);
      std::vector<Expr> operands;
      for (const Expr &operand : node->operands) operands.push_back(resolved(operand));
      if (node->op != Op::Load) return operands.empty() ? substitute(node, own.values) : withOperands(node, operands);
      const Var values = makeRegisters(node->variable->name + "_ahead", node->type, kTurnsAtOnce);
      const Expr value = select(own.isThere, withOperands(node, operands), constant({node->type, 0}));
      append(code, {Stmt{Declare{values, nullptr}}, each({Stmt{Store{itemOf(values, ir::ref(turn)), value}}})});
      return fetched[node] = itemOf(values, ir::ref(turn));
    };
    for (const Expr &place : streams_.loads) kept.push_back(Stmt{Store{inTile(place, own.cell), resolved(place)}});
    if (!kept.empty()) code.push_back(each(std::move(kept)));
    return code;
  }

  Block send(const Var &turn, const Turn &own) const {
    Block stores;
    for (const Expr &place : streams_.stores)
      stores.push_back(Stmt{Store{substitute(place, own.values), inTile(place, own.cell)}});
    return duplicate({Stmt{countedLoop(turn, kTurnsAtOnce, {Stmt{If{own.isThere, stores, {}}}})}});
  }

  /// The thread's own trips, whose counter is `first` more than their slot.
  Stmt consume(const Expr &first, const Expr &from, const Expr &to, const Expr &firstCell) const {
    const Var slot = makeLocal("slot", Type::I32);
    Block body = streams_.body;
    VarMap<Expr> cells;
    for (const auto &[variable, place] : streams_.standIns) cells[variable] = inTile(place, firstCell + slot);
    editEachStmt(body, [&](Stmt &stmt) {
      if (const auto *assign = stmt.as<Assign>(); assign && cells.contains(assign->variable))
        stmt.node = Store{cells.at(assign->variable), assign->value};
    });
    substitute(body, cells);
    body.insert(body.begin(), Stmt{Declare{loop_.counter, first + wide(ir::ref(slot))}});
    return duplicate({Stmt{For{slot, from, to, asInt(1), std::move(body)}}}).front();
  }

  /// `inGroups` repeats what it is given until all of the tile is moved.
  Block exchange(const Stmt &trips, const std::function<Block(bool)> &inGroups) const {
    Block code{warpBarrier()};
    if (!streams_.loads.empty()) append(code, inGroups(true)), code.push_back(warpBarrier());
    code.push_back(trips);
    if (!streams_.stores.empty()) code.push_back(warpBarrier()), append(code, inGroups(false));
    return code;
  }

  /// The rows follow each other, so the warp goes through them as one.
  Block windows() const {
    const Var start = makeLocal("window", type()), last = makeLocal("last_end", type());
    const Var count = makeLocal("count", Type::I32), from = makeLocal("from", Type::I32),
              to = makeLocal("to", Type::I32);
    const auto slotOf = [&](const Var &bound) {
      return distance(ir::ref(start), greatest(bound, start), cellsOfWarp_);
    };
    Block trip{Stmt{Declare{count, slotOf(last)}}, Stmt{Declare{from, slotOf(begin_)}},
               Stmt{Declare{to, slotOf(end_)}}};
    append(trip, exchange(consume(ir::ref(start), ir::ref(from), ir::ref(to), asInt(0)), [&](bool fetches) {
             const Var group = makeLocal("group", Type::I32), turn = makeLocal("turn", Type::I32);
             const Expr cell = (group * kTurnsAtOnce + turn) * kWarpSize + lane_;
             const Turn own{lt(cell, count), cell, {{loop_.counter, start + wide(cell)}}};
             return Block{
                 Stmt{countedLoop(group, trips_ / kTurnsAtOnce, fetches ? fetch(turn, own) : send(turn, own))}};
           }));
    trip.push_back(Stmt{Assign{start, start + wide(ir::ref(count))}});
    const Var first = makeLocal("first_begin", type());
    return {shuffle("__shfl_sync", first, ir::ref(begin_), asInt(0)),
            shuffle("__shfl_sync", last, ir::ref(end_), asInt(kWarpSize - 1)), Stmt{Declare{start, ir::ref(first)}},
            Stmt{While{lt(start, last), std::move(trip)}}, warpBarrier()};
  }

  /// Each round takes the next few trips of every row.
  Block rounds() const {
    const Var start = makeLocal("next", type()), left = makeLocal("count", Type::I32),
              any = makeLocal("has_trips", Type::I32);
    Block trip{Stmt{Declare{left, distance(ir::ref(start), greatest(end_, start), trips_)}},
               vote("__any_sync", any, gt(left, 0)), Stmt{If{eq(any, 0), {Stmt{Break{}}}, {}}}};
    append(trip, exchange(consume(ir::ref(start), asInt(0), ir::ref(left), lane_ * (trips_ + 1)), [&](bool fetches) {
             const Var group = makeLocal("group", Type::I32), turn = makeLocal("turn", Type::I32);
             const Expr row = (group * kTurnsAtOnce + turn) * (kWarpSize / trips_) + lane_ / trips_,
                        slot = lane_ % trips_;
             Block code, asking;
             const auto ofRow = [&](const Var &variable) {
               const Var values = makeRegisters(variable->name + "_of_rows", variable->type, kTurnsAtOnce);
               const Var value = makeLocal(variable->name + "_of_row", variable->type);
               code.push_back(Stmt{Declare{values, nullptr}});
               append(asking, {shuffle("__shfl_sync", value, ir::ref(variable), row),
                               Stmt{Store{itemOf(values, ir::ref(turn)), ir::ref(value)}}});
               return itemOf(values, ir::ref(turn));
             };
             Turn own{lt(slot, ofRow(left)), row * (trips_ + 1) + slot, {{loop_.counter, ofRow(start) + wide(slot)}}};
             for (const Var &variable : streams_.own) own.values[variable] = ofRow(variable);
             append(code, duplicate({Stmt{countedLoop(turn, kTurnsAtOnce, std::move(asking))}}));
             append(code, fetches ? fetch(turn, own) : send(turn, own));
             return Block{Stmt{countedLoop(group, trips_ / kTurnsAtOnce, std::move(code), Unrolling::Never)}};
           }));
    trip.push_back(Stmt{Assign{start, start + wide(ir::ref(left))}});
    return {Stmt{Declare{start, ir::ref(begin_)}}, Stmt{While{boolean(true), std::move(trip)}}, warpBarrier()};
  }

  Program &program_;
  const For &loop_;
  RowStreams streams_;
  Var lane_, warp_, begin_ = makeLocal("row_begin", type()), end_ = makeLocal("row_end", type());
  /// The cells that each lane has in a tile, and those of a warp with their padding.
  int trips_, cellsOfWarp_;
  std::map<Expr, Var, ByStructure> tiles_;
};

class LoopVisitor {
public:
  explicit LoopVisitor(Program &program) : program_(program), known_(program.facts()) {}

  std::vector<std::string> notes;
  Var lane = makeLocal("lane", Type::I32), warp = makeLocal("warp", Type::I32);

  Block visit(Block block) {
    Block result;
    for (Stmt &stmt : block) {
      std::optional<Block> code = stmt.as<For>() ? stage(stmt) : std::nullopt;
      for (Block *inner : code ? std::vector<Block *>() : blocksOf(stmt)) *inner = visit(std::move(*inner));
      append(result, code ? std::move(*code) : Block{std::move(stmt)});
    }
    return result;
  }

private:
  std::optional<Block> stage(const Stmt &stmt) {
    const For &loop = *stmt.as<For>();
    Program trial = program_;
    RowStreams streams = rowStreamsOf(trial, known_, loop);
    if (streams.standIns.empty()) return std::nullopt;
    std::vector<std::string> names;
    for (const auto &[variable, place] : streams.standIns)
      if (std::ranges::count(names, place->variable->name) == 0) names.push_back(place->variable->name);
    RowStager stager(trial, loop, std::move(streams), lane, warp);
    std::optional<Block> code = stager.write();
    if (!code) {
      program_.log.decline(Rewrite::StageRows, "its rows do not fit in shared memory", stmt.location);
      return std::nullopt;
    }
    program_.plan = trial.plan;
    program_.nest.sharedBytes = trial.nest.sharedBytes;
    notes.push_back(concat(join(names, " "), " by ", stager.trips()));
    return code;
  }

  Program &program_;
  Facts known_;
};

} // namespace

void stageRows(Program &program) {
  if (threadsPerBlock(program) % kWarpSize != 0)
    return program.log.decline(Rewrite::StageRows, "its blocks are not whole warps");
  if (anyStmt(program.nest.body, synchronizes))
    return program.log.decline(Rewrite::StageRows, "its threads share a tile already");
  LoopVisitor visitor(program);
  Block body = visitor.visit(program.nest.body);
  if (visitor.notes.empty())
    return program.log.decline(Rewrite::StageRows, "no thread walks a row of its own on every trip of a loop");
  program.nest.body = std::move(body);
  structure::removeDeadCode(program.nest.body, mentionedIn(program.nest.epilogue));
  append(program.nest.prologue, {Stmt{Declare{visitor.lane, rankInBlock() % kWarpSize}},
                                 Stmt{Declare{visitor.warp, rankInBlock() / kWarpSize}}});
  program.log.report(Finding::LongLoop);
  program.log.note(Rewrite::StageRows, join(visitor.notes, " + "));
}

} // namespace warpsmith::rewrite

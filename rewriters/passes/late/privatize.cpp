#include "rewriters/passes/late/privatize.h"

#include "analysis/structure/swap_loops.h"
#include "rewriters/analyses/alias.h"
#include "rewriters/analyses/reductions.h"
#include "rewriters/core/block_code.h"
#include "support/text.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int64_t kLikelyBins = 1024;

class Privatizer {
public:
  Privatizer(Program &program, Var memory) : program_(program), known_(program.facts()), memory_(std::move(memory)) {}

  /// Returns why not, or nothing.
  std::string run() {
    const std::vector<const Effect *> atomics = accumulationsInto(program_.nest.body, memory_);
    if (atomics.empty()) return "it is also read or stored, or an atomic's result is used or depends on their order";
    if (program_.nest.orderedSums.contains(memory_))
      return "one thread may make all the float additions to an address, in a fixed order";
    if (const Var other = separateFromOthers(program_, memory_, program_.nest.body))
      return concat("it may overlap ", other->name);
    hasParts_ = std::ranges::any_of(atomics, [](const Effect *atomic) { return wouldFlushAPart(*atomic); });
    const auto isFixed = [&](const Effect *atomic) { return hasOneAddress(*atomic, known_); };
    return std::ranges::all_of(atomics, isFixed) ? intoRegisters(atomics) : intoSharedMemory(atomics);
  }

private:
  static bool hasOneAddress(const Effect &atomic, const Facts &known) {
    const Expr index = known.expand(atomic.target->operands[0]);
    return Facts::isUniform(index) && !anyNode(index, [](const Expr &node) { return isBuiltin(node->op); });
  }

  void replaceIn(Block &code, const std::function<Block(Effect &)> &replacement) const {
    editEachBlock(code, [&](Block &block) {
      Block result;
      for (Stmt &stmt : block) {
        auto *effect = stmt.as<Effect>();
        const bool isOurs = effect && effect->target && effect->target->variable == memory_;
        Block replaced = isOurs ? replacement(*effect) : Block();
        append(result, replaced.empty() ? Block{std::move(stmt)} : std::move(replaced));
      }
      block = std::move(result);
    });
  }

  void replaceAtomics(const std::function<Block(const Effect &, const Facts &)> &gathered) {
    replaceIn(program_.nest.body, [&](Effect &atomic) {
      Block code = flushTerm(atomic);
      append(code, gathered(atomic, known_));
      return code;
    });
    // The border keeps its atomics, but for those that would flush a term which the original kept.
    std::optional<Block> &border = program_.nest.border;
    if (!border || !hasParts_) return;
    const Facts atBorder(*border, {});
    const bool areAlike = areInterchangeable(accumulationsInto(*border, memory_));
    replaceIn(*border, [&](const Effect &atomic) {
      if (!wouldFlushAPart(atomic)) return Block();
      return areAlike ? gathered(atomic, atBorder) : sentAlone(atomic);
    });
  }

  Stmt send(Effect like, const Expr &target, const Expr &total, const Expr &condition) const {
    like.isPartOfTotal = hasParts_;
    return sendTotal(like, target, total, condition);
  }

  bool mayConflict(const Effect *a, const Effect *b) const {
    const auto distance = (known_.offsetOf(a->target) - known_.offsetOf(b->target)).asConstant();
    return !areInterchangeable({a, b}) &&
           (!distance || std::abs(*distance) < std::max(sizeOf(a->target->type), sizeOf(b->target->type)));
  }

  std::string intoRegisters(const std::vector<const Effect *> &atomics) {
    if (threadsPerBlock(program_) % kWarpSize != 0) return "its blocks are not whole warps";
    for (const Effect *a : atomics)
      if (std::ranges::any_of(atomics, [&](const Effect *b) { return mayConflict(a, b); }))
        return "different kinds of atomics may meet at one address";
    std::map<Expr, Var, ByStructure> partials;
    replaceAtomics([&](const Effect &atomic, const Facts &known) -> Block {
      if (!hasOneAddress(atomic, known)) return sentAlone(atomic);
      const Expr target = known.expand(atomic.target);
      Var &partial = partials[target];
      if (!partial) partial = addPartial(atomic, target);
      return {Stmt{Assign{partial, addedTo(ir::ref(partial), atomic)}}};
    });
    return "";
  }

  Var addPartial(const Effect &atomic, const Expr &target) {
    Var partial = makeLocal(memory_->name + "_partial", target->type);
    program_.nest.prologue.push_back(Stmt{Declare{partial, neutralOf(atomic)}});

    const Combiner combine = [&](const Expr &a, const Expr &b) { return combinedAs(atomic, a, b); };
    const Expr rank = rankInBlock();
    Block &epilogue = program_.nest.epilogue;
    epilogue.push_back(acrossWarp(partial, combine));
    // Atomics on one address take their turns, so those of every warp would hold up a short kernel.
    const Var totals = allocateShared(program_, memory_->name + "_of_warps", target->type, kWarpSize);
    if (totals) {
      const auto totalOf = [&](const Expr &warp) { return load(totals->type, totals, warp, sizeOf(totals->type)); };
      const Var warp = makeLocal("warp", Type::I32);
      const Stmt gather{For{warp,
                            asInt(1),
                            threadsInBlock() / kWarpSize,
                            asInt(1),
                            {Stmt{Assign{partial, combine(ir::ref(partial), totalOf(ir::ref(warp)))}}}}};
      append(epilogue,
             {Stmt{If{eq(rank % kWarpSize, 0), {Stmt{Store{totalOf(rank / kWarpSize), ir::ref(partial)}}}, {}}},
              barrier(), Stmt{If{eq(rank, 0), {gather}, {}}}});
    }
    epilogue.push_back(send(atomic, target, ir::ref(partial), eq(totals ? rank : rank % kWarpSize, 0)));
    return partial;
  }

  /// As many elements as the indices can reach, or else as the sample's allocation has.
  int64_t binsFor(const std::vector<const Effect *> &atomics) const {
    facts::Interval reach;
    for (const Effect *atomic : atomics) reach = hull(reach, known_.rangeOf(atomic->target->operands[0]));
    if (reach.within({0, program_.target.sharedBudget / 4 - 1})) return static_cast<int64_t>(reach.high) + 1;
    // With no capture the size is unknown. Counting is most likely into few bins, and any others stay global.
    if (program_.plan.sample.guessed.contains(memory_) && integerValue(atomics[0]->arguments[0])) return kLikelyBins;
    const auto address = evaluate(ir::ref(memory_), program_.plan.sample);
    const Allocation *allocation = address ? program_.plan.sample.allocationAt(address->bits) : nullptr;
    return allocation ? static_cast<int64_t>(allocation->address + allocation->bytes - address->bits) /
                            sizeOf(atomics[0]->target->type)
                      : 0;
  }

  std::string intoSharedMemory(const std::vector<const Effect *> &atomics) {
    const Effect like = *atomics[0];
    const Type type = like.target->type;
    const int size = sizeOf(type);
    if (!areInterchangeable(atomics) ||
        std::ranges::any_of(atomics, [&](const Effect *atomic) { return atomic->target->unit != size; }))
      return "different kinds of atomics may meet at one address";
    const int64_t count = binsFor(atomics);
    const Var bins = count > 0 ? allocateShared(program_, memory_->name + "_shared", type, count) : nullptr;
    if (!bins) return "it is too large for shared memory";

    replaceAtomics([&](Effect global, const Facts &known) -> Block {
      if (global.target->unit != size) return sentAlone(global);
      Effect shared = global;
      shared.isPartOfTotal = false;
      const Expr index = global.target->operands[0];
      shared.target = load(type, bins, index, size);
      if (known.rangeOf(index).within({0, count - 1})) return {Stmt{shared}};
      const Var bin = makeLocal("bin", index->type);
      shared.target = withOperands(shared.target, {ir::ref(bin)});
      global.target = withOperands(global.target, {ir::ref(bin)});
      const Type wrapping = integerType(std::max(sizeOf(bin->type), 4), false);
      const Expr isCopied = lt(cast(wrapping, ir::ref(bin)), count);
      return {Stmt{Declare{bin, index}}, Stmt{If{isCopied, {Stmt{shared}}, sentAlone(global)}}};
    });
    const Var cleared = makeLocal("bin", Type::I32), sent = makeLocal("bin", Type::I32);
    const Stmt clear{Store{load(type, bins, ir::ref(cleared), size), neutralOf(like)}};
    const Stmt sendBin =
        send(like, load(type, memory_, ir::ref(sent), size), load(type, bins, ir::ref(sent), size), boolean(true));
    append(program_.nest.prologue, {sharedOut(cleared, 0, count, {clear}), barrier()});
    append(program_.nest.epilogue, {barrier(), sharedOut(sent, 0, count, {sendBin})});
    return "";
  }

  Program &program_;
  Facts known_;
  Var memory_;
  /// Whether the original adds its terms up in a block first, and so keeps denormal ones.
  bool hasParts_ = false;
};

} // namespace

void privatize(Program &program) {
  VarMap<Location> updated;
  forEachStmt(program.nest.body, [&](const Stmt &stmt) {
    const auto *effect = stmt.as<Effect>();
    if (effect && effect->target) updated.try_emplace(effect->target->variable, stmt.location);
  });
  std::vector<std::string> names;
  for (const auto &[memory, location] : updated) {
    Program trial = program;
    if (const std::string obstacle = Privatizer(trial, memory).run(); !obstacle.empty()) {
      program.log.decline(Rewrite::Privatize, concat(memory->name, " is not privatized: ", obstacle), location);
      continue;
    }
    program = std::move(trial);
    names.push_back(memory->name);
  }
  if (names.empty()) return program.log.decline(Rewrite::Privatize, "the kernel has no atomics");
  program.log.note(Rewrite::Privatize, join(names, " "));
}

} // namespace warpsmith::rewrite

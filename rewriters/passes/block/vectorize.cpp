#include "rewriters/passes/block/vectorize.h"

#include "rewriters/analyses/alias.h"
#include "rewriters/passes/block/transfers.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

#include "rewriters/analyses/phases.h"
#include <algorithm>
#include <bit>
#include <ranges>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// Chooses the windows of a run of statements that every thread passes through from end to end.
class WindowChooser {
public:
  WindowChooser(Program &program, const Facts &known, const Block &block, const std::vector<Access> &accesses)
      : program_(program), known_(known), block_(block), accesses_(accesses) {}

  /// In the order in which they must be stored.
  std::vector<Window> stores() {
    std::vector<Window> chosen;
    for (Window &window : windowsOf(true) | std::views::reverse)
      if (canDelay(window, chosen)) chosen.insert(chosen.begin(), std::move(window));
    return chosen;
  }

  std::vector<Window> loads() {
    std::vector<Window> chosen = windowsOf(false);
    std::erase_if(chosen, [&](const Window &window) { return !canAdvance(window); });
    for (size_t number = 0; number < accesses_.size(); ++number) {
      const Access &access = accesses_[number];
      if (access.isRegular || !access.isBounded || access.writes) continue;
      for (Window &window : chosen) {
        const Access &first = accesses_[window.members[0].number];
        Window wider = window;
        if (first.buffer() != access.buffer() || first.position > access.position ||
            !wider.includeWithin(access, number) || !canAdvance(wider))
          continue;
        window = std::move(wider);
        break;
      }
    }
    return chosen;
  }

private:
  std::vector<Window> &windowsOf(bool writes) {
    windows_.clear();
    for (size_t number = 0; number < accesses_.size(); ++number) {
      const Access &access = accesses_[number];
      if (!access.isRegular || access.writes != writes || access.buffer()->storage != Storage::Buffer) continue;
      const auto takes = [&](Window &window) {
        return accesses_[window.members[0].number].buffer() == access.buffer() &&
               (!writes || staysInRow(window, access, number)) && window.include(access, number);
      };
      if (std::ranges::any_of(windows_, takes)) continue;
      auto window = Window::around(access, number, known_);
      if (window && !window->anchor.mentions(declaredIn({block_[access.position]})) &&
          (!writes || hasOneRowPerPoint(*window)))
        windows_.push_back(std::move(*window));
    }
    std::erase_if(windows_, [](const Window &window) { return window.cells.size() < 2; });
    return windows_;
  }

  /// Rows may overlap if their stride is small. That is a race between points, but within one its order would matter.
  bool hasOneRowPerPoint(const Window &window) const {
    if (std::ranges::all_of(window.strides, [](const Polynomial &stride) { return stride.asConstant().has_value(); })) {
      std::set<int64_t> offsets;
      for (const Cell &cell : window.cells) offsets.insert(window.offsetOf({cell.begin(), cell.end()}).constantTerm());
      return offsets.size() == window.cells.size();
    }
    return std::ranges::all_of(window.members, [&](const Window::Member &member) {
      for (size_t level = 1; level < member.cell.size(); ++level) {
        const auto isLane = [&](const Expr &atom) { return program_.nest.isLane(atom->variable); };
        if (member.cell[level].constantTerm() != 0 || !std::ranges::all_of(member.cell[level].atoms(), isLane))
          return false;
      }
      return true;
    });
  }

  bool staysInRow(Window window, const Access &access, size_t number) const {
    return window.include(access, number) && hasOneRowPerPoint(window);
  }

  bool isIndependent(Program &trial, size_t first, size_t second) const {
    if (!mayPrecede(accesses_, first, second, program_) ||
        makeDisjoint(trial, accesses_[first].buffer(), accesses_[second].buffer()))
      return true;
    program_.log.decline(Rewrite::Vectorize,
                         concat("a store to ", accesses_[first].buffer()->name, " may change this access to ",
                                accesses_[second].buffer()->name),
                         accesses_[second].stmt->location);
    return false;
  }

  bool canAdvance(const Window &window) {
    Program trial = program_;
    for (const Window::Member &member : window.members)
      for (size_t other = 0; other < accesses_.size(); ++other)
        if (accesses_[other].writes && !isIndependent(trial, other, member.number)) return false;
    program_.plan = trial.plan;
    return true;
  }

  static bool has(const Window &window, size_t number) {
    return std::ranges::find(window.members, number, &Window::Member::number) != window.members.end();
  }

  /// Whether `later` is stored after `window`, and all of its stores came after all of that one's.
  bool follows(const Window &later, const Window &window) const {
    if (accesses_[later.members.back().number].position < accesses_[window.members.back().number].position)
      return false;
    return std::ranges::none_of(later.members, [&](const Window::Member &a) {
      return std::ranges::any_of(
          window.members, [&](const Window::Member &b) { return mayPrecede(accesses_, a.number, b.number, program_); });
    });
  }

  bool canDelay(const Window &window, const std::vector<Window> &delayed) {
    Program trial = program_;
    for (size_t other = 0; other < accesses_.size(); ++other) {
      const auto keepsOrder = [&](const Window &later) { return has(later, other) && follows(later, window); };
      if (has(window, other) || std::ranges::any_of(delayed, keepsOrder)) continue;
      for (const Window::Member &member : window.members)
        if (!isIndependent(trial, member.number, other)) return false;
    }
    program_.plan = trial.plan;
    return true;
  }

  Program &program_;
  const Facts &known_;
  const Block &block_;
  const std::vector<Access> &accesses_;
  std::vector<Window> windows_;
};

class Vectorizer {
public:
  Vectorizer(Program &program, bool widen) : program_(program), known_(program.facts()), widen_(widen) {}

  int widest = 0;

  /// Only plans the edits, since the alias checks need the body whole.
  /// `common` holds the counters that all threads share, if all of them run the block.
  void visit(Block &block, const std::optional<VarSet> &common) {
    for (size_t begin = 0, end = 0; begin < block.size(); begin = end + 1) {
      end = begin;
      while (end < block.size() && !interrupts(block[end])) ++end;
      stageRun(block, begin, end, common);
    }
    for (Stmt &stmt : block)
      for (Block *inner : blocksOf(stmt)) visit(*inner, commonInside(stmt, common));
  }

  void apply(Block &block) {
    Block result;
    for (Stmt &stmt : block) {
      for (Block *inner : blocksOf(stmt)) apply(*inner);
      Edit edit = std::move(edits_[&stmt]);
      for (Expr *slot : expressionsOf(stmt)) {
        const bool isTarget = stmt.as<Store>() && slot == &stmt.as<Store>()->target;
        if (isTarget && edit.target)
          *slot = edit.target;
        else if (*slot == targetOf(stmt) && (isTarget || !stmt.as<Store>()))
          *slot = withOperands(*slot, {replaceNodes((*slot)->operands[0], edit.loads)});
        else
          *slot = replaceNodes(*slot, edit.loads);
      }
      append(result, std::move(edit.before));
      result.push_back(std::move(stmt));
      append(result, std::move(edit.after));
    }
    block = std::move(result);
  }

private:
  struct Edit {
    Block before, after;
    std::map<Expr, Expr> loads;
    Expr target;
  };

  static bool interrupts(const Stmt &stmt) { return breaksOut(stmt) || anyStmt({stmt}, synchronizes); }

  bool isCommon(const Expr &expr, const VarSet &common) const { return followsFrom(common, expr, known_); }

  std::optional<VarSet> commonInside(const Stmt &stmt, std::optional<VarSet> common) const {
    if (!common || stmt.as<While>() ||
        !std::ranges::all_of(expressionsOf(stmt), [&](const Expr &expr) { return isCommon(expr, *common); }))
      return std::nullopt;
    if (const auto *loop = stmt.as<For>()) common->insert(loop->counter);
    return common;
  }

  /// An axis along which the neighbouring tiles read the same window, a fixed number of bytes on. What lies between
  /// their addresses is part of the buffer, so a load may reach there.
  std::optional<std::pair<size_t, int64_t>> axisAlong(const Window &window, std::optional<VarSet> common) const {
    if (!common) return std::nullopt;
    for (const Axis &axis : program_.nest.axes) common->insert(axis.origin);
    for (size_t position = 0; position < program_.nest.axes.size(); ++position) {
      const Axis &axis = program_.nest.axes[position];
      const int64_t step = window.anchor.coefficientOf(ref(axis.origin)).value_or(0).asConstant().value_or(0);
      const Polynomial rest = window.anchor.replaced(ref(axis.origin), 0);
      if (step != 0 && axis.tile > 1 && !axis.isWholeTile() && !rest.mentions({axis.origin}) &&
          std::ranges::all_of(rest.atoms(), [&](const Expr &atom) { return isCommon(atom, *common); }))
        return std::pair(position, step);
    }
    return std::nullopt;
  }

  /// The most bytes worth one access: a power of two that the longest row can fill.
  static int usefulWidth(const Window &window) {
    const auto [first, last] =
        std::ranges::minmax(window.cells | std::views::transform([](const Cell &cell) { return cell[0]; }));
    return static_cast<int>(
        std::min<uint64_t>(std::bit_floor<uint64_t>((last - first + 1) * sizeOf(window.type)), kWidestAccess));
  }

  StagedWindow stage(const Var &buffer, const Window &window, bool toMemory, const std::optional<VarSet> &common) {
    const auto along = axisAlong(window, common);
    const Alignment alignment = align(program_, buffer, window, widen_ ? usefulWidth(window) : 0);
    StagedWindow staged = stageWindow(buffer, window, {toMemory, alignment, along.has_value(), widen_}, known_);
    if (staged.widest > sizeOf(window.type)) widest = std::max(widest, staged.widest);
    if (along) {
      Axis &axis = program_.nest.axes[along->first];
      const int64_t step = std::abs(along->second);
      int before = static_cast<int>((staged.reachBefore + step - 1) / step),
          after = static_cast<int>((staged.reachAfter + step - 1) / step);
      if (along->second < 0) std::swap(before, after);
      axis.marginBefore = std::max(axis.marginBefore, before);
      axis.marginAfter = std::max(axis.marginAfter, after);
    }
    return staged;
  }

  bool isStaged(const Access &access) const {
    const auto edit = edits_.find(access.stmt);
    return edit != edits_.end() &&
           (access.writes ? edit->second.target != nullptr : edit->second.loads.contains(access.node));
  }

  void stageRun(Block &block, size_t begin, size_t end, const std::optional<VarSet> &common) {
    std::vector<Access> accesses = accessesOf(block, begin, end, program_, known_);
    // What an enclosing block has staged no longer touches memory here.
    std::erase_if(accesses, [&](const Access &access) { return isStaged(access); });
    WindowChooser chooser(program_, known_, block, accesses);
    const std::vector<Window> stores = chooser.stores(), loads = chooser.loads();
    // Stores go first: they choose where tiles start, and only they need whole accesses.
    for (const bool toMemory : {true, false}) {
      for (const Window &window : toMemory ? stores : loads) {
        const Access &first = accesses[window.members.front().number], &last = accesses[window.members.back().number];
        StagedWindow staged = stage(first.buffer(), window, toMemory, common);
        Block &before = edits_[&block[first.position]].before;
        before.push_back(Stmt{Declare{staged.registers, nullptr}});
        append(toMemory ? edits_[&block[last.position]].after : before, std::move(staged.transfers));
        for (size_t i = 0; i < window.members.size(); ++i) {
          const Access &access = accesses[window.members[i].number];
          Edit &edit = edits_[access.stmt];
          (toMemory ? edit.target : edit.loads[access.node]) = staged.places[i];
        }
      }
    }
  }

  Program &program_;
  Facts known_;
  bool widen_;

  std::map<const Stmt *, Edit> edits_;
};

} // namespace

void stageInRegisters(Program &program) {
  const bool widen = program.schedule.has(Rewrite::Vectorize);
  if (!widen && !program.nest.isTiled()) return;
  Program staged = program;
  Vectorizer vectorizer(staged, widen);
  VarSet trueOfAllTiles = staged.nest.blockWide;
  if (staged.nest.hasTile) trueOfAllTiles.insert(staged.nest.hasTile);
  vectorizer.visit(staged.nest.body, staged.nest.hasAxes() ? std::optional(trueOfAllTiles) : std::nullopt);
  if (vectorizer.widest > 0) {
    staged.log.note(Rewrite::Vectorize, concat(vectorizer.widest, " bytes"));
  } else {
    if (widen)
      staged.log.decline(Rewrite::Vectorize, "no thread reads or writes adjacent elements with a known alignment");
    program.log.adoptDeclines(staged.log);
    if (!program.nest.isTiled()) return;
  }
  vectorizer.apply(staged.nest.body);
  simplify(staged);
  program = std::move(staged);
}

} // namespace warpsmith::rewrite

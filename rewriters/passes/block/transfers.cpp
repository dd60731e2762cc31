#include "rewriters/passes/block/transfers.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kWord = 4;

/// Adjacent columns that move in accesses of one width.
struct Piece {
  int64_t column;
  int count;
  int width;
  bool aligned = true;

  bool operator==(const Piece &) const = default;
};

using Columns = std::set<int64_t>;
using Row = std::vector<int64_t>;

/// Covers the columns that one row needs with as few accesses as its alignment allows.
class RowCover {
public:
  RowCover(const Columns &columns, int size, const TransferRules &rules)
      : columns_(columns), size_(size), rules_(rules) {
    if (rules.mayShift && rules.alignment.width < kWord) {
      coverShifted();
      return;
    }
    const int64_t perAccess = rules.alignment.width / size, lead = rules.alignment.residue / size;
    const int64_t first = *columns.begin() - ((*columns.begin() + lead) % perAccess + perAccess) % perAccess;
    for (int64_t start = first; start <= *columns.rbegin(); start += perAccess) cover(start, perAccess);
  }

  std::vector<Piece> pieces;

private:
  int64_t neededIn(int64_t start, int64_t count) const {
    return std::distance(columns_.lower_bound(start), columns_.lower_bound(start + count));
  }

  void add(const Piece &piece) {
    Piece *last = pieces.empty() ? nullptr : &pieces.back();
    if (last && last->aligned && piece.aligned && last->width == piece.width &&
        last->column + last->count == piece.column)
      last->count += piece.count;
    else
      pieces.push_back(piece);
  }

  void cover(int64_t start, int64_t count) {
    const int64_t needed = neededIn(start, count), half = count / 2;
    if (needed == 0) return;
    const bool inside = start >= *columns_.begin() && start + count - 1 <= *columns_.rbegin();
    const bool allowed = rules_.toMemory ? needed == count : inside || rules_.mayOverreach;
    const bool halfWouldDo = neededIn(start, half) == 0 || neededIn(start + half, half) == 0;
    const int64_t bytes = count * size_;
    if (count == 1 || (allowed && bytes >= kWord && (!halfWouldDo || (bytes == kWord && needed > 1))))
      return add({start, static_cast<int>(count), static_cast<int>(bytes)});
    cover(start, half);
    cover(start + half, half);
  }

  void coverShifted() {
    const int perWord = kWord / size_;
    for (auto at = columns_.begin(); at != columns_.end();) {
      // A load may span gaps; a store may not.
      int64_t count = rules_.toMemory ? 1 : *columns_.rbegin() - *at + 1;
      while (rules_.toMemory && columns_.contains(*at + count)) ++count;
      if (rules_.toMemory) count -= count % perWord;
      const bool pays =
          rules_.toMemory ? count >= 2 * perWord : rules_.mayOverreach && neededIn(*at, count) > count / perWord + 2;
      if (!pays) count = 1;
      add({*at, static_cast<int>(count), pays ? kWord : size_, !pays});
      at = columns_.lower_bound(*at + count);
    }
  }

  const Columns &columns_;
  int size_;
  const TransferRules &rules_;
};

/// Rows that are covered alike: `first` and the `extents` of the box that starts there.
struct Box {
  Row first;
  Row extents;
  std::vector<Piece> pieces;
};

std::vector<Row> rowsOf(const Box &box) {
  std::vector<Row> rows{box.first};
  for (size_t level = 0; level < box.first.size(); ++level) {
    const size_t slab = rows.size();
    for (size_t i = 0; i < slab * (box.extents[level] - 1); ++i) {
      Row next = rows[i];
      ++next[level];
      rows.push_back(std::move(next));
    }
  }
  return rows;
}

std::vector<Box> boxesOf(std::map<Row, std::vector<Piece>> rows) {
  std::vector<Box> boxes;
  while (!rows.empty()) {
    Box box{rows.begin()->first, Row(rows.begin()->first.size(), 1), rows.begin()->second};
    const auto isAlike = [&](const Row &row) { return rows.contains(row) && rows.at(row) == box.pieces; };
    for (int64_t &extent : box.extents) {
      do ++extent;
      while (std::ranges::all_of(rowsOf(box), isAlike));
      --extent;
    }
    for (const Row &row : rowsOf(box)) rows.erase(row);
    boxes.push_back(std::move(box));
  }
  return boxes;
}

class Stager {
public:
  Stager(const Var &buffer, const Window &window, const TransferRules &rules, const Facts &known)
      : buffer_(buffer), window_(window), rules_(rules), known_(known), size_(sizeOf(window.type)),
        low_(*window.cells.begin()), high_(low_) {}

  StagedWindow stage() {
    std::map<Row, Columns> needed;
    for (const Cell &cell : window_.cells) needed[Row(cell.begin() + 1, cell.end())].insert(cell[0]);
    std::map<Row, std::vector<Piece>> rows;
    for (const auto &[row, columns] : needed)
      measure(row, columns, rows[row] = RowCover(columns, size_, rules_).pieces);

    int64_t count = 1;
    for (size_t level = 0; level < low_.size(); ++level) count *= high_[level] - low_[level] + 1;
    staged_.registers = makeVariable({.name = buffer_->name + (rules_.toMemory ? "_tile" : "_window"),
                                      .type = window_.type,
                                      .storage = Storage::Private,
                                      .count = count});
    for (const Window::Member &member : window_.members) staged_.places.push_back(placeOf(member.cell, known_));
    for (const Box &box : boxesOf(std::move(rows))) append(staged_.transfers, transfersOf(box));
    return std::move(staged_);
  }

private:
  void measure(const Row &row, const Columns &columns, const std::vector<Piece> &pieces) {
    for (size_t level = 0; level < row.size(); ++level) {
      low_[level + 1] = std::min(low_[level + 1], row[level]);
      high_[level + 1] = std::max(high_[level + 1], row[level]);
    }
    for (const Piece &piece : pieces) {
      const int64_t last = piece.column + piece.count - 1;
      low_[0] = std::min(low_[0], piece.column);
      high_[0] = std::max(high_[0], last);
      staged_.widest = std::max(staged_.widest, piece.width);
      const bool spills = !piece.aligned && !rules_.toMemory;
      staged_.reachBefore =
          std::max(staged_.reachBefore, (*columns.begin() - piece.column) * size_ + (spills ? kWord - 1 : 0));
      staged_.reachAfter =
          std::max(staged_.reachAfter, (last - *columns.rbegin()) * size_ + (spills ? 2 * kWord - 2 : 0));
    }
  }

  Expr placeOf(const std::vector<Polynomial> &cell, const Facts &known) const {
    Polynomial index;
    for (size_t level = cell.size(); level-- > 0;)
      index = index * (high_[level] - low_[level] + 1) + cell[level] - low_[level];
    return load(window_.type, staged_.registers, known.toExpr(index), size_);
  }

  Block transfersOf(const Box &box) const {
    Facts known = known_;
    std::vector<Polynomial> cell{0};
    std::vector<For> loops;
    for (size_t level = 0; level < box.first.size(); ++level) {
      cell.emplace_back(box.first[level]);
      if (box.extents[level] == 1) continue;
      loops.push_back(countedLoop(makeLocal(level == 0 ? "row" : "plane", Type::I32), box.extents[level], {}));
      known.learn(Stmt{loops.back()});
      cell.back() = cell.back() + Polynomial::of(loops.back().counter);
    }
    Block block;
    for (const Piece &piece : box.pieces) {
      cell[0] = piece.column;
      const Expr memory = loadAt(window_.type, buffer_, window_.offsetOf(cell), size_, known),
                 registers = placeOf(cell, known);
      if (piece.count > 1)
        block.push_back(Stmt{Transfer{memory, registers, piece.count, piece.width, rules_.toMemory, piece.aligned}});
      else
        block.push_back(rules_.toMemory ? Stmt{Store{memory, registers}} : Stmt{Store{registers, memory}});
    }
    for (For &loop : loops) {
      loop.body = std::move(block);
      block = {Stmt{std::move(loop)}};
    }
    return block;
  }

  const Var &buffer_;
  const Window &window_;
  const TransferRules &rules_;
  const Facts &known_;
  int size_;
  Cell low_, high_;
  StagedWindow staged_;
};

} // namespace

StagedWindow stageWindow(const Var &buffer, const Window &window, const TransferRules &rules, const Facts &known) {
  return Stager(buffer, window, rules, known).stage();
}

} // namespace warpsmith::rewrite

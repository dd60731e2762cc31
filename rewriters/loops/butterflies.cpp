#include "rewriters/loops/butterflies.h"

#include "rewriters/core/block_code.h"
#include "rewriters/loops/pairs.h"
#include "rewriters/passes/nest/product_operand.h"

#include <bit>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

constexpr int kMostButterflySteps = 96, kMostTileBits = 13, kMostThreadBits = 9, kLeastTileBits = 10;
constexpr unsigned kTileBytes = 47 << 10;
/// A place is turned into a cell's number in two parts of so many bits.
constexpr int kPartBits = 7, kPartValues = 1 << kPartBits;
/// A group's word has four bits for the place in the tile of each of its slots, and above those its number of steps.
constexpr int kPlaceBits = 4, kCountShift = 16;

class ButterflyWriter {
public:
  explicit ButterflyWriter(const std::vector<Step> &samples)
      : table_(BlockSteps::Form::Butterflies, samples), pairs_(pairsOf(table_, samples)) {
    unsigned bytes = 0;
    for (const Pairs::Field &field : pairs_.fields) {
      bytes += sizeOf(field.values[0]->type);
      const Expr start = cast(Type::I64, ir::ref(field.buffer));
      table_.work.plan.footprints[field.buffer] = {start, start + pairs_.cells * field.stride};
    }
    table_.keepBuffersApart(true);
    slots_ = bytes <= 8 ? 4 : 3;
    tileBits_ =
        std::min({kMostTileBits, kMostThreadBits + slots_, static_cast<int>(std::bit_width(kTileBytes / bytes)) - 1});
    if (tileBits_ < kLeastTileBits) throw Refusal("a cell has too many values", table_.work.original->location);
    for (const Pairs::Field &field : pairs_.fields) {
      const std::string &name = field.buffer->name;
      const Type type = field.values[0]->type;
      tiles_.push_back(
          makeVariable({.name = name + "_tile", .type = type, .storage = Storage::Shared, .count = 1 << tileBits_}));
      registers_.push_back(makeRegisters(name + "_held", type, 1 << slots_));
    }
    masks_ = table_.planned("masks", Type::I32, tileBits_);
  }

  BlockSteps write(const ChainOptions &options) {
    const Var step = makeLocal("step", Type::I32), slot = makeLocal("slot", Type::I32);
    const Var group = makeLocal("group", Type::I32), word = makeLocal("word", Type::I32);
    Block exchange;
    const Places inner = place(word, exchange);
    Block steps = stepIn(inner, slot);
    const int most = table_.readFromTables(steps, step + slot, 4, kMostButterflySteps);
    const Var groups = table_.planned("groups", Type::I32, most + 2);

    Block code = numberCells();
    const auto wordAt = [&](const Expr &at) { return load(Type::I32, groups, at, 4); };
    // The first and the last group have no steps. Kept apart, their places need no registers in between.
    const auto transfer = [&](const Expr &at, Home from, Home to) {
      const Var outer = makeLocal("word", Type::I32);
      code.push_back(Stmt{Declare{outer, wordAt(at)}});
      const Places places = place(outer, code);
      code.push_back(move(places, from, to));
      if (to == Home::Buffer) append(code, fetchRiders(places));
    };
    exchange.insert(exchange.begin(), {barrier(), Stmt{Declare{word, wordAt(ir::ref(group))}}});
    for (const Var &array : registers_) exchange.push_back(Stmt{Declare{array, nullptr}});
    append(exchange, {move(inner, Home::Tile, Home::Registers),
                      Stmt{countedLoop(slot, slots_, {Stmt{If{lt(slot, word >> kCountShift), steps, {}}}})},
                      move(inner, Home::Registers, Home::Tile), Stmt{Assign{step, step + (word >> kCountShift)}}});
    const Expr last = ir::ref(table_.planned("last_group", Type::I32));
    transfer(asInt(0), Home::Buffer, Home::Tile);
    append(code, {Stmt{Declare{step, asInt(0)}}, Stmt{For{group, asInt(1), last, asInt(1), exchange, Unrolling::Never}},
                  barrier()});
    transfer(last, Home::Tile, Home::Buffer);
    return table_.finish(std::move(code), 1 << (tileBits_ - slots_), {tileBits_, slots_}, {pairs_.bit, pairs_.cells},
                         options);
  }

private:
  /// In the order in which cells are loaded.
  enum class Home : uint8_t { Buffer, Tile, Registers };

  /// For each of a thread's cells, its number and its place in the tile. Bit `slot` of an item is that slot's bit.
  struct Places {
    Var inBuffer, inTile;
  };

  Expr maskAt(const Expr &place) const { return load(Type::I32, masks_, place, 4); }

  /// Moves the digits from `mask` on up by one, which leaves a zero there.
  static Stmt skipBit(const Var &value, const Expr &mask) {
    return Stmt{Assign{value, value + (value & unary(Op::Neg, mask))}};
  }

  /// Keeps a warp's cells in different banks, wherever a group's neighbouring bits lie.
  Expr swizzled(const Expr &place) const { return place ^ (place >> slots_ & (kWarpSize - 1)); }

  Expr partAt(const Expr &index) const { return load(Type::I32, parts_, index, 4); }

  /// The block's number fills the bits that the tile leaves.
  Block numberCells() const {
    const Var origin = makeLocal("origin", Type::I32), part = makeLocal("part", Type::I32),
              own = makeLocal("place", Type::I32);
    const Var bit = makeLocal("bit", Type::I32), digit = makeLocal("bit", Type::I32),
              cell = makeLocal("cell", Type::I32);
    const Expr isLow = lt(part, kPartValues);
    return {Stmt{Declare{origin, cast(Type::I32, builtin(Op::BlockIdx, 0))}},
            Stmt{countedLoop(bit, tileBits_, {skipBit(origin, maskAt(ir::ref(bit)))})},
            sharedOut(part, 0, int64_t{2} * kPartValues,
                      {Stmt{Declare{own, select(isLow, ir::ref(part), (part - kPartValues) << kPartBits)}},
                       Stmt{Declare{cell, select(isLow, ir::ref(origin), asInt(0))}},
                       Stmt{countedLoop(digit, tileBits_,
                                        {Stmt{Assign{cell, cell + (own >> digit & 1) * maskAt(ir::ref(digit))}}})},
                       Stmt{Store{partAt(ir::ref(part)), ir::ref(cell)}}}),
            barrier()};
  }

  Places place(const Var &word, Block &code) const {
    const Places places{makeRegisters("cells", Type::I32, 1 << slots_),
                        makeRegisters("places", Type::I32, 1 << slots_)};
    const auto counter = [](const char *name) { return makeLocal(name, Type::I32); };
    const Var held = counter("held_bits"), own = counter("first_place");
    const Var slot = counter("slot"), turn = counter("turn");
    const Var level = counter("slot"), item = counter("item"), position = counter("position");
    const auto positionOf = [&](const Var &one) { return word >> one * kPlaceBits & ((1 << kPlaceBits) - 1); };
    const auto derive = [&](const Var &array, const Expr &change) {
      return Stmt{Store{itemOf(array, item + (asInt(1) << level)), itemOf(array, ir::ref(item)) ^ change}};
    };
    const Block doubling{derive(places.inBuffer, maskAt(ir::ref(position))),
                         derive(places.inTile, swizzled(asInt(1) << position))};
    append(
        code,
        {Stmt{Declare{held, asInt(0)}},
         Stmt{countedLoop(slot, slots_, {Stmt{Assign{held, held | asInt(1) << positionOf(slot)}}})},
         Stmt{Declare{own, cast(Type::I32, builtin(Op::ThreadIdx, 0))}},
         Stmt{countedLoop(turn, slots_,
                          {skipBit(own, held & unary(Op::Neg, ir::ref(held))), Stmt{Assign{held, held & (held - 1)}}})},
         Stmt{Declare{places.inBuffer, nullptr}}, Stmt{Declare{places.inTile, nullptr}},
         Stmt{Store{itemOf(places.inBuffer, asInt(0)),
                    partAt(own & (kPartValues - 1)) + partAt((own >> kPartBits) + kPartValues)}},
         Stmt{Store{itemOf(places.inTile, asInt(0)), swizzled(ir::ref(own))}},
         Stmt{countedLoop(
             level, slots_,
             {Stmt{Declare{position, positionOf(level)}},
              Stmt{countedLoop(item, 1 << (slots_ - 1), {Stmt{If{lt(item, asInt(1) << level), doubling, {}}}})}})}});
    return places;
  }

  static Expr inBuffer(const Pairs::Field &field, const Expr &cell) {
    const int size = sizeOf(field.type);
    const Expr index =
        field.stride == size ? cell : cast(Type::I64, cell) * (field.stride / size) + field.offset / size;
    return load(field.type, field.buffer, index, size);
  }

  Expr inTile(size_t field, const Expr &place) const {
    return load(tiles_[field]->type, tiles_[field], place, sizeOf(tiles_[field]->type));
  }

  Stmt move(const Places &places, Home from, Home to) const {
    const Var item = makeLocal("item", Type::I32);
    const Expr cell = itemOf(places.inBuffer, ir::ref(item)), own = itemOf(places.inTile, ir::ref(item));
    Block code;
    for (size_t number = 0; number < pairs_.fields.size(); ++number) {
      const Pairs::Field &field = pairs_.fields[number];
      const std::array homes{field.rides ? cell : inBuffer(field, cell), inTile(number, own),
                             itemOf(registers_[number], ir::ref(item))};
      if (from < to || (field.isWritten && (!field.rides || to != Home::Buffer)))
        code.push_back(Stmt{Store{homes.at(static_cast<size_t>(to)), homes.at(static_cast<size_t>(from))}});
    }
    return Stmt{countedLoop(item, 1 << slots_, std::move(code))};
  }

  /// All values leave their old cells before any arrives in its new one.
  Block fetchRiders(const Places &places) const {
    Block loads, stores;
    for (size_t number = 0; number < pairs_.fields.size(); ++number) {
      const Pairs::Field &field = pairs_.fields[number];
      if (!field.rides) continue;
      const Var moved = makeRegisters(field.buffer->name + "_moved", field.type, 1 << slots_);
      loads.push_back(Stmt{Declare{moved, nullptr}});
      for (Block *code : {&loads, &stores}) {
        const Var item = makeLocal("item", Type::I32);
        const Expr cell = itemOf(places.inBuffer, ir::ref(item)), held = itemOf(moved, ir::ref(item));
        const Expr origin = inTile(number, itemOf(places.inTile, ir::ref(item)));
        const Store copy = code == &loads ? Store{held, inBuffer(field, origin)} : Store{inBuffer(field, cell), held};
        code->push_back(Stmt{countedLoop(item, 1 << slots_, {Stmt{If{ne(origin, cell), {Stmt{copy}}, {}}}})});
      }
    }
    if (!stores.empty()) loads.push_back(barrier());
    append(loads, std::move(stores));
    return loads;
  }

  /// The step whose bit is that of the slot, for all of a thread's pairs.
  Block stepIn(const Places &places, const Var &slot) {
    const Var pair = makeLocal("pair", Type::I32), item = makeLocal("item", Type::I32);
    Block code{
        Stmt{Declare{item, pair + (pair >> slot << slot)}},
        Stmt{Declare{pairs_.lower, itemOf(places.inBuffer, ir::ref(item))}},
        Stmt{Declare{pairs_.distance, itemOf(places.inBuffer, asInt(1) << slot) - itemOf(places.inBuffer, asInt(0))}}};
    Block stores;
    for (size_t number = 0; number < pairs_.fields.size(); ++number) {
      for (const int cell : {0, 1}) {
        const Expr held = itemOf(registers_[number], cell == 0 ? ir::ref(item) : item + (asInt(1) << slot));
        const Var &value = pairs_.fields[number].values.at(cell);
        code.push_back(Stmt{Declare{value, held}});
        if (pairs_.fields[number].isWritten) stores.push_back(Stmt{Store{held, ir::ref(value)}});
      }
    }
    append(code, pairs_.body);
    append(code, std::move(stores));
    return {Stmt{countedLoop(pair, 1 << (slots_ - 1), std::move(code))}};
  }

  StepTable table_;
  Pairs pairs_;
  /// A thread holds two to the power of `slots_` cells.
  int slots_ = 0, tileBits_ = 0;
  /// One of each for each field.
  std::vector<Var> tiles_, registers_;
  /// The bit of a cell's number that each bit of its place in the tile stands for, and what each part of a place adds.
  Var masks_,
      parts_ = makeVariable(
          {.name = "cell_parts", .type = Type::I32, .storage = Storage::Shared, .count = int64_t{2} * kPartValues});
};

} // namespace

BlockSteps keepButterfliesInBlocks(const std::vector<Step> &samples, const ChainOptions &options) {
  return ButterflyWriter(samples).write(options);
}

} // namespace warpsmith::rewrite

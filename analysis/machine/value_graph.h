// A kernel's PTX as a graph of float values, without its control flow. A fused multiply-add is a product and a sum
// like any other, so that two compilations of one computation give one graph, whatever each of them fused.
#pragma once

#include "analysis/ir/type.h"
#include "analysis/machine/ptx.h"

#include <array>
#include <cstdint>

namespace warpsmith::machine {

struct Ref {
  int value = 0;
  bool isNegated = false;

  bool operator==(const Ref &) const = default;
};

struct Value {
  enum class Kind : uint8_t {
    /// Such as the result of a call. It may be any value.
    Unknown,
    /// Bits that integer instructions made.
    Integer,
    Constant,
    Parameter,
    /// `name` is that of the parameter that points there, if that is known.
    Load,
    Sum,
    Product,
    /// One of its operands. It has a `name` if integers choose among constants, and the sample takes the first.
    Choice,
    /// Another instruction, which `name` names.
    Other,
  };

  Kind kind = Kind::Unknown;
  std::vector<Ref> operands;
  std::string name;
  /// Never negative.
  double constant = 0;
  int line = 0;
  /// Whether it has been widened or narrowed since, which keeps a product from being fused.
  bool isConverted = false;
  /// Of a division or a root: whether it is correctly rounded, which ptxas does with a call for the hard cases.
  bool isRounded = false;
  /// Equal for values that are computed alike, from the same addresses.
  uint64_t shape = 0;
};

struct MachineSum {
  std::array<Ref, 2> terms;
  /// U16 for halves.
  ir::Type type = ir::Type::F32;
  /// Whether the PTX has it as an fma, whose product is the first term.
  bool isFma = false;
  /// Whether ptxas is free to fuse it.
  bool isOpen = false;
  const Instruction *instruction = nullptr;
  /// No sum, but a multiplication of both terms' one value by a scale, which ptxas may fuse just as well.
  bool scales = false;
};

/// Whether the instruction that makes a product of floats can also multiply it by this.
bool isScale(double factor);

struct Sighting {
  int label = 0;
  Ref value;
};

struct ValueGraph {
  std::vector<Value> values;
  std::vector<MachineSum> sums;
  /// In the order of the text.
  std::vector<Sighting> sightings;
  /// The names of the loads that may give a value which the kernel stored.
  std::vector<std::string> stored;

  const Value &operator[](const Ref &ref) const { return values[ref.value]; }
  /// The values that it may be, with choices resolved.
  std::vector<Ref> alternativesOf(const Ref &ref) const;
  /// Whether they are one value, or products of the same ones. Equal shapes would not show that.
  bool areSame(const Ref &one, const Ref &other) const;
  bool isDoubling(const std::array<Ref, 2> &terms) const;
  /// Whether the machine code for it may end in a multiplication.
  bool mayBeProduct(const Ref &ref) const;
};

/// Where each of a kernel's parameters lies: an argument and an offset in it.
using ParameterPlaces = std::vector<std::pair<int, int>>;

/// Takes in the functions that the kernel calls. With no `places`, each parameter is an argument of its own.
ValueGraph graphOf(const Module &module, const std::string &kernel, const ParameterPlaces &places = {});

} // namespace warpsmith::machine

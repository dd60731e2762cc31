// What a Replayer is asked to run, and on which data.
#pragma once

#include "runtime/capture/manifest.h"
#include "runtime/replay/element.h"

#include <map>

namespace warpsmith::runtime {

/// How a failure starts when a Code's library cannot be loaded.
inline constexpr const char *libraryFailure = "its library cannot be loaded: ";

struct Code {
  enum class Kind : std::uint8_t {
    /// `name` is a kernel's symbol in a cubin.
    Cubin,
    /// `name` is a C function of a shared library. It takes the grid, the block, the shared bytes, the stream and the
    /// arguments' addresses, and returns a cudaError_t.
    /// The library gives its variables' device addresses, or null, by extern "C" void *warpsmith_global(const char *).
    Library,
  };

  Kind kind = Kind::Cubin;
  /// Must not change while the Replayer lives.
  std::filesystem::path file;
  std::string name;
  /// From a variable's name in this code to its captured symbol. Other captured variables are looked for under their
  /// own symbols. Those that are found get their captured values before each run, and are compared after it.
  std::map<std::string, std::string> globals;
};

/// A texture object of captured memory, which clamps its coordinates.
struct Texture {
  std::uint64_t address = 0;
  Element element = Element::Opaque;
  /// With no pitch it is linear.
  std::uint64_t width = 0, height = 0, pitchBytes = 0;
};

struct Launch {
  Code code;
  Dim3 grid{1, 1, 1};
  Dim3 block{1, 1, 1};
  std::uint32_t sharedBytes = 0;
  /// One for each parameter of `code`; `offset` is ignored. Pointers are captured addresses, and are relocated.
  std::vector<Argument> arguments;
  /// Passed after the arguments.
  std::vector<Texture> textures;
};

/// The captured launch as it was, with `code`.
inline Launch asCaptured(const CapturedLaunch &captured, Code code) {
  return {std::move(code), captured.grid, captured.block, captured.sharedBytes, captured.arguments};
}

/// How a kernel uses a buffer or variable. One that has no BufferUse keeps its captured bytes and is compared
/// exactly. Give one for each pointer: several that fall in one buffer are merged, keeping what holds for all.
struct BufferUse {
  /// Any captured address in it.
  std::uint64_t address = 0;
  Element element = Element::Opaque;
  /// Its values feed no address or loop bound, so any will do.
  bool scramble = false;
  /// Never read, so it is poisoned in every data mode.
  bool writeOnly = false;
  /// Summed into by float atomics, so it is compared within the tolerance even under exact numerics.
  bool floatAtomics = false;
  /// Holds integers computed from floats, which may differ by 1 unless numerics are exact.
  bool fromFloats = false;
  /// Nothing sees what it holds afterwards, so it may hold anything.
  bool unobserved = false;
};

enum class Data : std::uint8_t {
  Captured,
  /// Varied values; floats are finite and of both signs.
  Scrambled,
  /// Scrambled, mixed with zeros of both signs, denormals, infinities, NaNs and the ends of its integer ranges.
  Special,
};

/// A reference launch over the loaded memory, whose result candidates must match.
struct Case {
  Launch reference;
  Data data = Data::Captured;
  std::vector<BufferUse> buffers;
};

struct Tolerance {
  /// Bytes must be identical, except in buffers with `floatAtomics`.
  bool exact = true;
  /// The largest error allowed, over the largest magnitude that the reference wrote to the buffer.
  double relative = 1e-5;
};

/// A launch is timed `most` times, or fewer (down to `least`) once its runs add up to `budgetMs`.
struct Repeats {
  unsigned least = 2;
  unsigned most = 7;
  double budgetMs = 5;
  /// Whether each run finds the L2 cache as the one before left it.
  bool isWarm = false;
};

} // namespace warpsmith::runtime

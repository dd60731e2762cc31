// What the host code does around its launches, as far as rewrites across launches need to know.
#pragma once

#include "analysis/frontend/premises.h"
#include "analysis/frontend/spelling.h"
#include "support/error.h"

#include <cstdint>
#include <map>
#include <set>

namespace warpsmith::frontend {

/// The positions of a kernel in SourceFile::kernels, and of a site among that kernel's.
struct SiteRef {
  size_t kernel = 0;
  size_t site = 0;

  bool operator==(const SiteRef &) const = default;
};

/// An allocation that launches of one sequence are given.
struct DeviceBuffer {
  std::string name;
  /// The first and the last launch of the sequence that are given it.
  size_t first = 0, last = 0;
  /// What may see its contents, other than those launches in the same run of the sequence.
  std::optional<Reason> observer;
};

struct SequenceArgument {
  /// Within a sequence, equal numbers stand for values that are spelled alike. That is a hint and proves nothing.
  int value = 0;
  /// The buffer of the sequence that it certainly points into.
  std::optional<size_t> buffer;
  /// In a loop: whether it seems to differ from one launch to the next, which is a hint too.
  bool changes = false;
  bool isPointer = false;
};

/// A function that does nothing but set up and make one launch, and one call of it.
struct WrapperCall {
  std::string name;
  /// From its first keyword to its closing brace, and the offset behind its opening parenthesis.
  Span definition;
  size_t parameters = 0;
  /// A place for declarations after it.
  size_t definedAt = 0;
  /// In the call: the name, and the offset behind the opening parenthesis.
  Span callee;
  size_t arguments = 0;
};

/// An edit by which the object that holds work learns that it has to give it up.
struct Interception {
  enum class Kind : uint8_t {
    /// The span is a branch that would observe the work.
    FlushBefore,
    /// It is a call that returns a status.
    CheckResult,
    /// It is a statement that may leave an error behind.
    CheckAfter,
  };

  Kind kind;
  Span span;
  /// Whether the host has waited since the launch before.
  bool followsWait = false;
  /// In a loop of steps, whether that was on an earlier trip.
  bool precedesOwnWait = false;
  /// Set if it lies in the wrapper of a launch: the one before, or the one that it is listed with.
  enum class Wrapper : uint8_t { None, Previous, Own } wrapper = Wrapper::None;
};

/// What the host does about the GPU's work before anything could tell whether that is done.
enum class Settling : uint8_t { Never, ByWait, ByCopy };

struct SequenceLaunch {
  SiteRef site;
  /// The site's, or that of the call of its wrapper.
  Location location;
  /// Numbers as in SequenceArgument::value.
  int grid = 0, block = 0;
  std::vector<SequenceArgument> arguments;
  /// Whether the host waits for the GPU between the launch before and this one.
  bool followsWait = false;
  /// Whether a fill on the default stream stands there, which orders every other stream.
  bool followsDefaultFill = false;
  /// For the code that stands there. A loop's first launch has those of the whole loop.
  std::vector<Interception> interceptions;
  /// After the launch, or after the loop.
  Settling settling = Settling::Never;
  /// The start of the statement that holds it, before which a variable can be declared.
  size_t statement = 0;
  /// Set if that statement calls a function that holds the site.
  std::optional<WrapperCall> wrapper;
};

/// Two or more launches of one block of statements. Nothing between them can tell if the earlier ones start late.
struct LaunchSequence {
  std::vector<SequenceLaunch> launches;
  std::vector<DeviceBuffer> buffers;
  /// For one of HostProgram::stepLoops, the loop.
  Span loop;
};

/// Host memory that is copied to or from the device again and again.
struct HostBuffer {
  enum class Kind : uint8_t { Malloc, Calloc, New, Vector };

  std::string name;
  Location location;
  /// Set if it cannot be pinned; the rest is then meaningless.
  std::optional<Reason> obstacle;
  Kind kind = Kind::Malloc;
  /// The name of malloc or calloc, the new-expression, or the statement that declares the vector.
  Span allocation;
  /// The number of elements, in the new-expression.
  Span count;
  /// The operand of each free or delete that it may reach.
  std::vector<Span> releases;
  /// Where it is pinned, once CUDA has certainly started: the start of a statement, or else the host's side of copies.
  std::optional<size_t> pinAt;
  std::vector<Span> copied;
  /// A place for declarations that comes before all of those.
  size_t helpersAt = 0;
};

/// A loop that copies between host and device, and launches kernels.
struct CopyLoop {
  Location location;
  /// Set if its trips cannot overlap; the rest is then meaningless.
  std::optional<Reason> obstacle;
  Span statement;
  /// The names in its calls of cudaMemcpy.
  std::vector<Span> copies;
  std::vector<Interception> interceptions;
  /// A place for declarations before its function.
  size_t helpersAt = 0;
};

/// A loop whose launches can go into a queue. That takes them from a mark that resumes it to the next that pauses it.
struct HeldLoop {
  /// What the queue has room for, of each launch.
  static constexpr size_t kArgumentBytes = 208;

  struct Mark {
    /// The statement that it stands before, if that needs braces, and otherwise the place.
    Span span;
    bool pauses = false, resumes = false;
    /// Whether the statement waits for the GPU, which the queue then has to make up for.
    bool waits = false;

    bool operator==(const Mark &) const = default;
  };

  /// A fill, or a copy within the device, that the queue takes too.
  struct Move {
    /// The function's name in the call.
    Span callee;
    bool isFill = false, takesStream = false;
    /// A place for declarations before its function.
    size_t helpersAt = 0;

    bool operator==(const Move &) const = default;
  };

  /// A copy that seems to follow each launch of a kernel, between two of its arguments. That is a hint.
  struct CopyBack {
    size_t kernel = 0;
    int to = 0, from = 0;
  };

  Location location;
  Span span;
  /// Whether it is the bare body of another statement.
  bool needsBraces = false;
  /// In the order of the text.
  std::vector<Mark> marks;
  /// Whether the queue keeps its memory beyond the loop. It then frees it here, where the program has just waited for
  /// the whole device, or else at the end of `main`.
  bool keepsMemory = false;
  std::optional<size_t> waitedAt;
  /// All that may run while the queue takes launches, in any function.
  std::vector<SiteRef> sites;
  std::vector<Move> moves;
  std::vector<CopyBack> copiesBack;
  /// A place for declarations before its function.
  size_t helpersAt = 0;

  /// By their positions in SourceFile::kernels.
  std::set<size_t> kernels() const {
    std::set<size_t> all;
    for (const SiteRef &site : sites) all.insert(site.kernel);
    return all;
  }
};

struct HostProgram {
  std::vector<LaunchSequence> sequences;
  /// Loops that launch one kernel on changing pointers, and cannot tell if it starts late. Each lists all its sites.
  std::vector<LaunchSequence> stepLoops;
  /// Launches that start a new sequence, or none, with what separates them from the launch before.
  std::vector<std::pair<SiteRef, Reason>> interruptions;
  std::vector<HeldLoop> heldLoops;
  /// The launches of other loops, with what keeps those from being one.
  std::vector<std::pair<SiteRef, Reason>> unheldLoops;
  /// The integers of __constant__ variables that no code can change, by ir::Variable::source.
  std::map<std::string, std::vector<int64_t>> fixedConstants;
  std::vector<HostBuffer> hostBuffers;
  std::vector<CopyLoop> copyLoops;
  /// Whether it, or a file that is not in sight, may look at the nodes of a graph.
  bool mayLookIntoGraphs = true;
  /// What all of this takes for granted about the build.
  Premises premises;
};

} // namespace warpsmith::frontend

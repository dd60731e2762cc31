// What the host code does around its launches, as far as rewrites across launches need to know.
#pragma once

#include "analysis/frontend/premises.h"
#include "analysis/frontend/spelling.h"
#include "support/error.h"

#include <cstdint>

namespace warpsmith::frontend {

/// The positions of a kernel in SourceFile::kernels, and of a site among that kernel's.
struct SiteRef {
  size_t kernel = 0;
  size_t site = 0;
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

struct HostProgram {
  std::vector<LaunchSequence> sequences;
  /// Loops that launch one kernel on changing pointers, and cannot tell if it starts late. Each lists all its sites.
  std::vector<LaunchSequence> stepLoops;
  /// Launches that start a new sequence, or none, with what separates them from the launch before.
  std::vector<std::pair<SiteRef, Reason>> interruptions;
  std::vector<HostBuffer> hostBuffers;
  std::vector<CopyLoop> copyLoops;
  /// Whether it, or a file that is not in sight, may look at the nodes of a graph.
  bool mayLookIntoGraphs = true;
  /// What all of this takes for granted about the build.
  Premises premises;
};

} // namespace warpsmith::frontend

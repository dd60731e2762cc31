// How kernels are declared and launches are written: what the source editor needs to know, as text and offsets.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace warpsmith::frontend {

/// Byte offsets; `end` is excluded.
struct Span {
  size_t begin = 0;
  size_t end = 0;

  bool operator==(const Span &) const = default;
};

/// A namespace or a linkage block.
struct Scope {
  /// What comes before the brace, as in `inline namespace v2` or `extern "C"`.
  std::string opening;
  /// Empty if it has none.
  std::string name;

  bool operator==(const Scope &) const = default;
};

struct ScopeExtent {
  Scope scope;
  /// From its first keyword to its closing brace.
  Span span;
};

struct Parameter {
  /// Empty if it has none.
  std::string name;
  /// The type without its outermost qualifiers, in two parts that go around a name: `float (*` and `)[4]`.
  std::string typeBefore, typeAfter;
  std::string defaultArgument;
  bool isPack = false;
  /// Of the argument. It is 0 in a template's own parameters.
  size_t bytes = 0;
};

/// The template of which a kernel is an instantiation.
struct KernelTemplate {
  /// The same for all instantiations of one template, and for no others.
  std::string identity;
  /// As in `template <typename T, int N = 4>` and `<T, N>`.
  std::string header, arguments;
  std::vector<Parameter> parameters;
  /// Where the template is first known.
  size_t declaredAt = 0;
};

/// Its text is valid in `scope`. Its offsets are places in the source file where a declaration may be inserted.
struct KernelDeclaration {
  /// The namespaces that the kernel belongs to, outermost first.
  std::vector<Scope> scope;
  /// As in `<float, 4>`; empty unless it is an instantiation.
  std::string templateArguments;
  std::vector<Parameter> parameters;
  /// Absent for a template that another one cannot imitate.
  std::optional<KernelTemplate> pattern;
  /// Whether other files can launch it: it is no template, has external linkage, and only this file defines it.
  bool isExternal = false;
  /// Whether a header declares it.
  bool isInHeader = false;
  /// Where the kernel and its parameters' types are first known.
  size_t declaredAt = 0;
  /// Where also its definition and the globals that it uses are known.
  size_t definedAt = 0;
};

/// One use of a macro that leads to a launch.
struct MacroUse {
  /// In the text that uses the macro: its name, and the offset behind its opening parenthesis if it has one.
  Span name;
  std::optional<size_t> arguments;
  /// What follows `#define`.
  std::string definition;
  bool hasParameters = false;
  /// A line's start in the source file, after the definition and before the use.
  size_t definedAt = 0;
};

/// The parts of `callee<<<configuration>>>(arguments)`.
struct LaunchSpelling {
  /// Outermost first. The first use lies in the source file, each other one in the definition before it, and the launch
  /// in the last definition. With none, the launch lies in the source file.
  std::vector<MacroUse> macros;
  Span callee, open, close;
  /// The arguments' opening parenthesis; absent if it lies in another text.
  std::optional<size_t> parenthesis;
  int configurationCount = 0;
  bool hasArguments = false;
  /// Whether the configuration has to stay a call of its own, which is evaluated before the arguments.
  bool needsTwoSteps = false;
  /// Whether the instantiation that it launches depends on a template around it. `callee` then leaves out the template
  /// arguments, or else `templateArguments` repeats them.
  bool isGeneric = false;
  std::string templateArguments;

  /// Equal for launches that share their text. Its first element is an offset in the source file.
  std::vector<size_t> position() const {
    std::vector<size_t> offsets;
    offsets.reserve(macros.size() + 1);
    for (const MacroUse &use : macros) offsets.push_back(use.name.begin);
    offsets.push_back(open.begin);
    return offsets;
  }
};

} // namespace warpsmith::frontend

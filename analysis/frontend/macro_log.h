// What the preprocessor did while a file was read: the macros that it expanded and the conditions that it tested.
#pragma once

#include "analysis/frontend/preprocessing.h"

#include <clang/Basic/SourceLocation.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>

namespace clang {
class IdentifierInfo;
class MacroInfo;
class Preprocessor;
} // namespace clang

namespace warpsmith::frontend {

/// What a macro or a condition can tell about the compilation that reads it.
enum class Variance : uint8_t { None, Side, Target };

/// A name as the preprocessor found it. `macro` is null if it was not defined.
struct MacroState {
  const clang::IdentifierInfo *name = nullptr;
  const clang::MacroInfo *macro = nullptr;
  Variance variance = Variance::None;
};

struct Expansion {
  /// In the file, of the outermost macro's use.
  unsigned offset = 0;
  MacroState state;
};

/// From an #if to its #endif.
struct Conditional {
  struct Test {
    /// As an #if would spell it.
    std::string text;
    bool holds = false;
    /// With those that the macros in it name.
    std::vector<MacroState> names;
  };

  unsigned begin = 0, end = 0;
  /// Those that were evaluated.
  std::vector<Test> tests;
  Variance variance = Variance::None;
  /// The identifiers in its branches that were left out.
  std::vector<std::string> skippedWords;
};

class MacroLog {
public:
  /// Starts to listen. The preprocessor must not outlive it.
  MacroLog(clang::Preprocessor &preprocessor, const Preprocessing &nvcc);

  /// In the platform's files, only what has a variance is kept.
  struct FileLog {
    std::vector<Expansion> expansions;
    std::vector<Conditional> conditionals;
  };
  const llvm::DenseMap<clang::FileID, FileLog> &files() const { return files_; }

  /// Whether it lies in the toolkit, the standard library or the like, or in no file and not on the command line.
  bool isInPlatform(clang::SourceLocation place) const;
  std::vector<const Expansion *> expansionsIn(clang::SourceRange range) const;
  /// Those inside the range and those around it.
  std::vector<const Conditional *> conditionalsAt(clang::SourceRange range) const;
  /// Whether the host's and the device's compilations may see different text there.
  bool dependsOnSide(clang::SourceRange range) const;
  /// The same, for any of the user's files.
  bool userCodeDependsOnSide() const;

private:
  class Listener;

  const clang::Preprocessor &preprocessor_;
  std::vector<IncludeFolder> folders_;
  llvm::DenseMap<clang::FileID, FileLog> files_;
  mutable llvm::DenseMap<clang::FileID, bool> isPlatforms_;
};

} // namespace warpsmith::frontend

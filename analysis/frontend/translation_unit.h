// Runs Clang over one side of a CUDA file, made to see what nvcc sees.
#pragma once

#include "analysis/frontend/header_copies.h"
#include "analysis/frontend/toolchain.h"
#include "support/error.h"

#include "analysis/frontend/parse_errors.h"
#include <functional>
#include <memory>

namespace clang {
class ASTContext;
class FunctionDecl;
class Preprocessor;
} // namespace clang

namespace warpsmith::frontend {

class MacroLog;

class TranslationUnit {
public:
  /// Parses `text` as the file `path`, for one of the toolchain's targets or, if that is null, for the host. Throws
  /// Error for an error that leaves nothing to trust. `onSideTest` is called as soon as one of the user's files is
  /// seen to mention __CUDA_ARCH__.
  TranslationUnit(const std::filesystem::path &path, const std::string &text, const Toolchain &toolchain,
                  const Target *target, const std::function<void()> &onSideTest = {});
  ~TranslationUnit();
  TranslationUnit(const TranslationUnit &) = delete;
  TranslationUnit &operator=(const TranslationUnit &) = delete;

  clang::ASTContext &context() const;
  clang::Preprocessor &preprocessor() const;
  const MacroLog &macroLog() const;
  /// The parts of the file that conditional directives left out.
  const std::vector<Span> &skipped() const;
  const std::vector<Inclusion> &inclusions() const;
  const ParseErrors &errors() const;

private:
  void read(const std::filesystem::path &path, const std::string &text, const Toolchain &toolchain,
            const Target *target, const std::function<void()> &onSideTest);

  struct State;
  std::unique_ptr<State> state_;
};

} // namespace warpsmith::frontend

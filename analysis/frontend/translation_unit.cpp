#include "analysis/frontend/translation_unit.h"

#include "analysis/frontend/chevrons.h"
#include "analysis/frontend/imitate_nvcc.h"
#include "analysis/frontend/location.h"
#include "analysis/frontend/macro_log.h"
#include "analysis/frontend/prelude.h"
#include "analysis/frontend/tokens.h"
#include "support/files.h"

#include "analysis/frontend/repairs.h"
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Driver/CreateInvocationFromArgs.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Sema/Sema.h>

namespace warpsmith::frontend {
namespace {

/// After these, Clang may have read other text than nvcc does.
bool spoilsWholeFile(const clang::Diagnostic &error, clang::DiagnosticsEngine::Level level) {
  const bool isPreprocessors =
      error.getID() >= clang::diag::DIAG_START_LEX && error.getID() < clang::diag::DIAG_START_PARSE;
  return level == clang::DiagnosticsEngine::Fatal || isPreprocessors || !error.hasSourceManager() ||
         error.getLocation().isInvalid();
}

class ErrorCollector : public clang::DiagnosticConsumer {
public:
  explicit ErrorCollector(Repairs known) : repairer(std::move(known)) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic &diagnostic) override {
    const bool isError = level >= clang::DiagnosticsEngine::Error;
    repairer.noteDiagnostic(diagnostic, isError);
    if (!isError) return;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    Reason error{message.str().str(), {}};
    if (diagnostic.hasSourceManager() && diagnostic.getLocation().isValid())
      error.location = locationOf(diagnostic.getLocation(), diagnostic.getSourceManager());
    if (!spoilsWholeFile(diagnostic, level))
      tolerated.add(error, diagnostic, compiler->hasSema() ? compiler->getSema().getCurFunctionDecl() : nullptr);
    else if (!first)
      first = error;
  }

  clang::CompilerInstance *compiler = nullptr;
  Repairer repairer;
  std::optional<Reason> first;
  ParseErrors tolerated;
};

bool testsSide(std::string_view text) { return text.find("__CUDA_ARCH_") != std::string_view::npos; }

/// Prepares the user's headers before Clang reads them, and notes what is skipped in the file itself.
class FileWatcher : public clang::PPCallbacks {
public:
  FileWatcher(clang::SourceManager &sources, std::vector<Span> &skipped, std::function<void()> onSideTest)
      : sources_(sources), skipped_(skipped), onSideTest_(std::move(onSideTest)) {}

  void InclusionDirective(clang::SourceLocation, const clang::Token &, llvm::StringRef, bool, clang::CharSourceRange,
                          clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef, const clang::Module *,
                          bool, clang::SrcMgr::CharacteristicKind kind) override {
    if (!file || clang::SrcMgr::isSystem(kind) || !seen_.insert(file->getUID()).second) return;
    const std::optional<llvm::MemoryBufferRef> buffer = sources_.getMemoryBufferForFileOrNone(*file);
    if (!buffer) return;
    if (onSideTest_ && testsSide(buffer->getBuffer())) onSideTest_();
    const std::string joined = joinChevrons(buffer->getBuffer());
    if (joined != buffer->getBuffer())
      sources_.overrideFileContents(*file, llvm::MemoryBuffer::getMemBufferCopy(joined, file->getName()));
  }

  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation) override {
    if (sources_.isWrittenInMainFile(range.getBegin()))
      skipped_.push_back({sources_.getFileOffset(range.getBegin()), sources_.getFileOffset(range.getEnd())});
  }

private:
  clang::SourceManager &sources_;
  std::vector<Span> &skipped_;
  std::function<void()> onSideTest_;
  std::set<unsigned> seen_;
};

class InclusionRecorder : public clang::PPCallbacks {
public:
  InclusionRecorder(const clang::Preprocessor &preprocessor, std::vector<Inclusion> &inclusions)
      : preprocessor_(preprocessor), inclusions_(inclusions) {}

  void InclusionDirective(clang::SourceLocation hash, const clang::Token &, llvm::StringRef, bool,
                          clang::CharSourceRange name, clang::OptionalFileEntryRef file, llvm::StringRef,
                          llvm::StringRef, const clang::Module *, bool,
                          clang::SrcMgr::CharacteristicKind kind) override {
    isRecorded_ = file && !clang::SrcMgr::isSystem(kind) && file->getName() != kPreludePath;
    if (!file || !isRecorded_) return;
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    const clang::OptionalFileEntryRef includer = sources.getFileEntryRefForID(sources.getFileID(hash));
    clang::SourceLocation end = name.getEnd();
    if (name.getBegin().isMacroID())
      end = clang::Lexer::getLocForEndOfToken(sources.getExpansionRange(name.getBegin()).getEnd(), 0, sources,
                                              preprocessor_.getLangOpts());
    inclusions_.push_back({includer && !sources.isInSystemHeader(hash) ? includer->getName().str() : "",
                           file->getName().str(),
                           {sources.getFileOffset(hash), sources.getFileOffset(end)}});
  }

  void FileSkipped(const clang::FileEntryRef &, const clang::Token &, clang::SrcMgr::CharacteristicKind) override {
    if (isRecorded_) inclusions_.back().isEntered = false;
  }

private:
  const clang::Preprocessor &preprocessor_;
  std::vector<Inclusion> &inclusions_;
  bool isRecorded_ = false;
};

std::filesystem::path resourceFolder() { return installRoot() / "lib/warpsmith/clang"; }

std::vector<std::string> commandLine(const std::filesystem::path &path, const Toolchain &toolchain,
                                     const Target *target) {
  const std::filesystem::path resources = resourceFolder();
  if (!std::filesystem::exists(resources / "include/__clang_cuda_runtime_wrapper.h"))
    throw Error("this installation lacks Clang's headers, which belong in " + (resources / "include").string());
  // Clang knows no family architectures such as sm_100f.
  const std::string named = target ? target->architecture() : toolchain.architecture;
  const std::string architecture = named.substr(0, named.find('f'));
  // Toolkits are laid out in many ways, so Clang is given nvcc's paths and does not look for itself.
  std::vector<std::string> words{"clang++", "-fsyntax-only", "-xcuda", "-nocudainc", "-nocudalib"};
  words.insert(words.end(), {"--cuda-path=" + toolchain.nvcc.root.string(), "--cuda-gpu-arch=" + architecture});
  words.insert(words.end(), {"-Xclang", "-target-sdk-version=12.9", "--cuda-feature=+ptx88"});
  words.insert(words.end(), {"-Wno-everything", "-ferror-limit=0", "-fno-spell-checking", "-fno-caret-diagnostics"});
  words.insert(words.end(), {"-resource-dir", resources.string()});
  words.insert(words.end(), {"-include", "__clang_cuda_runtime_wrapper.h", "-include", kPreludePath});
  words.emplace_back(target ? "--cuda-device-only" : "--cuda-host-only");
  if (toolchain.isRelocatable) words.emplace_back("-fgpu-rdc");
  const Preprocessing &nvcc = target ? target->preprocessing : toolchain.host;
  llvm::append_range(words, imitationFlags(nvcc));
  llvm::append_range(words, nvcc.arguments);
  words.push_back(path.string().starts_with('-') ? "./" + path.string() : path.string());
  return words;
}

std::shared_ptr<clang::CompilerInvocation> makeInvocation(const std::vector<std::string> &words,
                                                          ErrorCollector &errors) {
  std::vector<const char *> pointers;
  pointers.reserve(words.size());
  for (const std::string &word : words) pointers.push_back(word.c_str());
  clang::DiagnosticOptions diagnosticOptions;
  clang::CreateInvocationOptions options;
  options.VFS = llvm::vfs::getRealFileSystem();
  options.Diags = clang::CompilerInstance::createDiagnostics(*options.VFS, diagnosticOptions, &errors, false);
  std::shared_ptr<clang::CompilerInvocation> invocation = clang::createInvocation(pointers, options);
  if (!invocation || errors.first)
    throw Error("Clang cannot parse with these flags" + (errors.first ? ": " + errors.first->text : ""));
  invocation->getFrontendOpts().DisableFree = false;
  return invocation;
}

} // namespace

struct TranslationUnit::State {
  explicit State(const Repairs &repairs) : errors(repairs) {}

  ErrorCollector errors;
  std::vector<Span> skipped;
  std::vector<Inclusion> inclusions;
  std::optional<MacroLog> macroLog;
  std::unique_ptr<clang::CompilerInstance> compiler;
  clang::SyntaxOnlyAction action;
  bool begun = false;

  ~State() {
    if (begun) action.EndSourceFile();
  }
};

TranslationUnit::TranslationUnit(const std::filesystem::path &path, const std::string &text, const Toolchain &toolchain,
                                 const Target *target, const std::function<void()> &onSideTest) {
  if (onSideTest && testsSide(text)) onSideTest();
  // One repair can bring the next error to light.
  constexpr int kMostReadings = 4;
  Repairs repairs;
  for (int reading = 0; reading < kMostReadings; ++reading) {
    state_ = std::make_unique<State>(repairs);
    read(path, text, toolchain, target, onSideTest);
    const Repairs more = state_->errors.repairer.finish(context());
    if (std::exchange(repairs, more) == more) break;
  }
}

void TranslationUnit::read(const std::filesystem::path &path, const std::string &text, const Toolchain &toolchain,
                           const Target *target, const std::function<void()> &onSideTest) {
  const std::vector<std::string> words = commandLine(path, toolchain, target);
  state_->compiler = std::make_unique<clang::CompilerInstance>(makeInvocation(words, state_->errors));
  clang::CompilerInstance &compiler = *state_->compiler;
  state_->errors.compiler = &compiler;
  clang::PreprocessorOptions &files = compiler.getPreprocessorOpts();
  files.addRemappedFile(kPreludePath, llvm::MemoryBuffer::getMemBufferCopy(kPrelude).release());
  for (const auto &[name, contents] : standInHeaders())
    files.addRemappedFile((resourceFolder() / "include" / name).string(),
                          llvm::MemoryBuffer::getMemBufferCopy(contents).release());
  files.addRemappedFile(words.back(), llvm::MemoryBuffer::getMemBufferCopy(joinChevrons(text), words.back()).release());
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics(&state_->errors, false);

  state_->begun =
      compiler.createTarget() && state_->action.BeginSourceFile(compiler, compiler.getFrontendOpts().Inputs.front());
  if (state_->begun) {
    const Preprocessing &nvcc = target ? target->preprocessing : toolchain.host;
    imitateNvcc(preprocessor(), nvcc, resourceFolder() / "include");
    state_->macroLog.emplace(preprocessor(), nvcc);
    preprocessor().addPPCallbacks(
        std::make_unique<FileWatcher>(compiler.getSourceManager(), state_->skipped, onSideTest));
    preprocessor().addPPCallbacks(std::make_unique<InclusionRecorder>(preprocessor(), state_->inclusions));
    preprocessor().setTokenWatcher([&](const clang::Token &token) {
      // The token is the parser's own.
      if (compiler.hasSema()) state_->errors.repairer.watch(const_cast<clang::Token &>(token), compiler.getSema());
    });
    if (llvm::Error failure = state_->action.Execute()) throw Error(llvm::toString(std::move(failure)), {path});
  }
  if (const std::optional<Reason> &error = state_->errors.first) throw Error(error->text, error->location);
  if (!state_->begun) throw Error("Clang cannot read this file", {path});
}

TranslationUnit::~TranslationUnit() = default;

clang::ASTContext &TranslationUnit::context() const { return state_->compiler->getASTContext(); }
clang::Preprocessor &TranslationUnit::preprocessor() const { return state_->compiler->getPreprocessor(); }
const MacroLog &TranslationUnit::macroLog() const { return *state_->macroLog; }
const std::vector<Span> &TranslationUnit::skipped() const { return state_->skipped; }
const std::vector<Inclusion> &TranslationUnit::inclusions() const { return state_->inclusions; }
const ParseErrors &TranslationUnit::errors() const { return state_->errors.tolerated; }

} // namespace warpsmith::frontend

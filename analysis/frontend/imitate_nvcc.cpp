#include "analysis/frontend/imitate_nvcc.h"

#include "support/text.h"

#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/Preprocessor.h>
#include <set>

namespace warpsmith::frontend {
namespace {

/// The value of a macro of nvcc's is kept under this prefix until it is needed.
constexpr const char *kStoredPrefix = "__warpsmith_stored";
/// System headers expect it under Clang. The user's code sees it only once the real cuda.h has defined it.
constexpr const char *kVersion = "CUDA_VERSION";
constexpr const char *kTwisterHeader = "curand_mtgp32_kernel.h";

void undefine(clang::Preprocessor &preprocessor, clang::IdentifierInfo *name, clang::SourceLocation place) {
  preprocessor.appendMacroDirective(name,
                                    new (preprocessor.getPreprocessorAllocator()) clang::UndefMacroDirective(place));
}

/// Defines `name` as `hidden`, which gets the definition that it had. Null stands for none.
void exchangeMacro(clang::Preprocessor &preprocessor, clang::IdentifierInfo *name, clang::MacroInfo *&hidden,
                   clang::SourceLocation place) {
  clang::MacroInfo *shown = std::exchange(hidden, preprocessor.getMacroInfo(name));
  if (shown)
    preprocessor.appendDefMacroDirective(name, shown, place);
  else if (hidden)
    undefine(preprocessor, name, place);
}

/// The user's code has to take the branches that it takes under nvcc, while system headers work only if they know that
/// Clang reads them. So the macros that identify the compiler are exchanged whenever one kind of file gives way to the
/// other.
class IdentitySwitch : public clang::PPCallbacks {
public:
  IdentitySwitch(clang::Preprocessor &preprocessor, const Preprocessing &nvcc)
      : preprocessor_(preprocessor), nvcc_(nvcc) {}

  void MacroDefined(const clang::Token &name, const clang::MacroDirective *) override {
    if (!started_ && preprocessor_.getSourceManager().isWrittenInBuiltinFile(name.getLocation()))
      clangs_.insert(name.getIdentifierInfo()->getName().str());
  }

  void FileChanged(clang::SourceLocation place, FileChangeReason, clang::SrcMgr::CharacteristicKind kind,
                   clang::FileID) override {
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    const bool isFile = sources.getFileEntryRefForID(sources.getFileID(place)).has_value();
    const bool isSystem = clang::SrcMgr::isSystem(kind);
    if (!started_) {
      // The command line's definitions are complete when the first header is entered.
      started_ = isFile && isSystem;
      if (started_) findDifferences();
    } else if (inUserCode_ != (isFile && !isSystem)) {
      inUserCode_ = !inUserCode_;
      exchange(place);
    }
  }

private:
  clang::MacroInfo *macroNamed(const std::string &name) const {
    return preprocessor_.getMacroInfo(preprocessor_.getIdentifierInfo(name));
  }

  void findDifferences() {
    hidden_[kVersion] = nullptr;
    for (const std::string &name : clangs_) {
      const clang::MacroInfo *macro = macroNamed(name);
      const bool isFromFlags =
          macro && !preprocessor_.getSourceManager().isWrittenInBuiltinFile(macro->getDefinitionLoc());
      if (macro && macro->isObjectLike() && !isFromFlags && name != "__CUDA_ARCH__" &&
          !nvcc_.compilerMacros.contains(name))
        hidden_[name] = nullptr;
    }
    for (const auto &[name, value] : nvcc_.compilerMacros) {
      clang::MacroInfo *theirs = macroNamed(kStoredPrefix + name);
      const clang::MacroInfo *ours = macroNamed(name);
      // Limits and types that take several tokens mean the same, in spellings that only their own compiler takes.
      if (name.starts_with(kLackingPrefix))
        hidden_[name.substr(std::strlen(kLackingPrefix))] = nullptr;
      else if (!ours || (theirs->getNumTokens() <= 1 && !ours->isIdenticalTo(*theirs, preprocessor_, false)))
        hidden_[name] = theirs;
    }
  }

  void exchange(clang::SourceLocation place) {
    // The stand-in's value is a formula.
    if (const clang::MacroInfo *version = macroNamed(kVersion); version && version->getNumTokens() == 1)
      hidden_.erase(kVersion);
    for (auto &[name, macro] : hidden_)
      exchangeMacro(preprocessor_, preprocessor_.getIdentifierInfo(name), macro, place);
  }

  clang::Preprocessor &preprocessor_;
  const Preprocessing &nvcc_;
  std::set<std::string> clangs_;
  std::map<std::string, clang::MacroInfo *> hidden_;
  bool started_ = false;
  bool inUserCode_ = false;
};

/// Clang's CUDA headers use plain names such as N, which nvcc lets the user define with -D.
class FlagShield : public clang::PPCallbacks {
public:
  explicit FlagShield(clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  void MacroDefined(const clang::Token &name, const clang::MacroDirective *) override {
    if (preprocessor_.getSourceManager().isWrittenInCommandLineFile(name.getLocation()) &&
        !name.getIdentifierInfo()->getName().starts_with("_"))
      hidden_[name.getIdentifierInfo()] = nullptr;
  }

  void FileChanged(clang::SourceLocation place, FileChangeReason, clang::SrcMgr::CharacteristicKind,
                   clang::FileID) override {
    const bool isClangs = preprocessor_.getSourceManager().getFilename(place).contains("/__clang_cuda_");
    if (std::exchange(inClangsHeader_, isClangs) == isClangs) return;
    for (auto &[name, macro] : hidden_) exchangeMacro(preprocessor_, name, macro, place);
  }

private:
  clang::Preprocessor &preprocessor_;
  std::map<clang::IdentifierInfo *, clang::MacroInfo *> hidden_;
  bool inClangsHeader_ = false;
};

/// Takes back what Clang's headers bring in unasked. The user's code may still include it.
class UnaskedHeaders : public clang::PPCallbacks {
public:
  explicit UnaskedHeaders(clang::Preprocessor &preprocessor) : preprocessor_(preprocessor) {}

  void FileChanged(clang::SourceLocation place, FileChangeReason reason, clang::SrcMgr::CharacteristicKind,
                   clang::FileID left) override {
    const clang::SourceManager &sources = preprocessor_.getSourceManager();
    if (reason != ExitFile || !nameOf(left).ends_with("/__clang_cuda_runtime_wrapper.h")) return;
    std::vector<clang::IdentifierInfo *> names;
    for (const auto &entry : preprocessor_.macros()) {
      const clang::MacroInfo *macro = preprocessor_.getMacroInfo(entry.first);
      if (macro && nameOf(sources.getFileID(macro->getDefinitionLoc())).ends_with("/math_constants.h"))
        names.push_back(preprocessor_.getIdentifierInfo(entry.first->getName()));
    }
    for (clang::IdentifierInfo *name : names) undefine(preprocessor_, name, place);
  }

  /// On the host side this header declares blockDim and threadIdx again, with types other than Clang's.
  void InclusionDirective(clang::SourceLocation, const clang::Token &, llvm::StringRef name, bool,
                          clang::CharSourceRange, clang::OptionalFileEntryRef file, llvm::StringRef, llvm::StringRef,
                          const clang::Module *, bool, clang::SrcMgr::CharacteristicKind) override {
    clang::SourceManager &sources = preprocessor_.getSourceManager();
    if (!file || !name.ends_with(kTwisterHeader) || sources.isFileOverridden(*file)) return;
    std::string text = sources.getMemoryBufferForFileOrFake(*file).getBuffer().str();
    for (const std::string_view declaration : {"extern const dim3 blockDim;", "extern const uint3 threadIdx;"})
      if (const size_t at = text.find(declaration); at != std::string::npos) text.erase(at, declaration.size());
    sources.overrideFileContents(*file, llvm::MemoryBuffer::getMemBufferCopy(text, file->getName()));
  }

private:
  llvm::StringRef nameOf(clang::FileID file) const {
    const clang::OptionalFileEntryRef entry = preprocessor_.getSourceManager().getFileEntryRefForID(file);
    return entry ? entry->getName() : "";
  }

  clang::Preprocessor &preprocessor_;
};

/// Clang's options would put all system folders last, where nvcc has the toolkit's among the user's.
void searchAsNvccDoes(clang::Preprocessor &preprocessor, const Preprocessing &nvcc,
                      const std::filesystem::path &resources) {
  std::vector<clang::DirectoryLookup> lookups;
  const auto add = [&](const std::filesystem::path &path, bool isSystem) {
    if (const auto folder = preprocessor.getFileManager().getOptionalDirectoryRef(path.string()))
      lookups.emplace_back(*folder, isSystem ? clang::SrcMgr::C_System : clang::SrcMgr::C_User, false);
  };
  unsigned forQuotesOnly = 0;
  bool hasWrappers = false;
  std::filesystem::path last = resources;
  for (const IncludeFolder &folder : nvcc.folders) {
    if (folder.kind == IncludeFolder::Kind::Platform && !std::exchange(hasWrappers, true))
      add(resources / "cuda_wrappers", true);
    // The host compiler's folder still has headers that Clang lacks, such as omp.h.
    if (folder.kind == IncludeFolder::Kind::Builtin)
      add(std::exchange(last, folder.path), true);
    else
      add(folder.path, folder.kind != IncludeFolder::Kind::User);
    if (folder.isForQuotesOnly) forQuotesOnly = lookups.size();
  }
  add(last, true);
  preprocessor.getHeaderSearchInfo().SetSearchPaths(lookups, forQuotesOnly, forQuotesOnly,
                                                    llvm::DenseMap<unsigned, unsigned>());
}

} // namespace

std::vector<std::string> imitationFlags(const Preprocessing &nvcc) {
  std::vector<std::string> flags;
  for (const auto &[name, value] : nvcc.compilerMacros) flags.push_back(concat("-D", kStoredPrefix, name, "=", value));
  return flags;
}

std::map<std::string, std::string> standInHeaders() {
  const std::string needed =
      concat("#define CUDA_VERSION (", kStoredPrefix, "__CUDACC_VER_MAJOR__ * 1000 + ", kStoredPrefix,
             "__CUDACC_VER_MINOR__ * 10)\n", "typedef __UINT32_TYPE__ cuuint32_t;\n");
  return {{"cuda.h", needed}, {kTwisterHeader, ""}};
}

void imitateNvcc(clang::Preprocessor &preprocessor, const Preprocessing &nvcc, const std::filesystem::path &resources) {
  searchAsNvccDoes(preprocessor, nvcc, resources);
  preprocessor.addPPCallbacks(std::make_unique<IdentitySwitch>(preprocessor, nvcc));
  preprocessor.addPPCallbacks(std::make_unique<FlagShield>(preprocessor));
  preprocessor.addPPCallbacks(std::make_unique<UnaskedHeaders>(preprocessor));
}

} // namespace warpsmith::frontend

#include "analysis/frontend/macro_log.h"

#include "analysis/frontend/prelude.h"
#include "analysis/frontend/tokens.h"

#include <clang/Lex/Preprocessor.h>

namespace warpsmith::frontend {

using clang::SourceLocation;

class MacroLog::Listener : public clang::PPCallbacks {
public:
  Listener(MacroLog &log, clang::Preprocessor &preprocessor)
      : log_(log), preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()) {}

  void MacroExpands(const clang::Token &name, const clang::MacroDefinition &definition, clang::SourceRange,
                    const clang::MacroArgs *) override {
    if (preprocessor_.isParsingIfOrElifDirective()) return;
    const SourceLocation place = sources_.getExpansionLoc(name.getLocation());
    const MacroState state = stateOf(*name.getIdentifierInfo(), definition.getMacroInfo(), true);
    if (state.variance == Variance::None && log_.isInPlatform(place)) return;
    log_.files_[sources_.getFileID(place)].expansions.push_back({sources_.getFileOffset(place), state});
  }

  void MacroDefined(const clang::Token &name, const clang::MacroDirective *directive) override {
    const clang::FileID file = sources_.getFileID(name.getLocation());
    for (const Open &open : open_)
      if (open.file == file && open.conditional.variance != Variance::None)
        variances_[directive->getMacroInfo()] =
            std::max(variances_[directive->getMacroInfo()], open.conditional.variance);
  }

  void If(SourceLocation place, clang::SourceRange condition, ConditionValueKind value) override {
    begin(place);
    test(place, condition, value);
  }
  void Elif(SourceLocation place, clang::SourceRange condition, ConditionValueKind value, SourceLocation) override {
    test(place, condition, value);
  }
  void Ifdef(SourceLocation place, const clang::Token &name, const clang::MacroDefinition &) override {
    begin(place);
    testDefinition(name);
  }
  void Ifndef(SourceLocation place, const clang::Token &name, const clang::MacroDefinition &) override {
    begin(place);
    testDefinition(name);
  }
  void Elifdef(SourceLocation, const clang::Token &name, const clang::MacroDefinition &) override {
    testDefinition(name);
  }
  void Elifndef(SourceLocation, const clang::Token &name, const clang::MacroDefinition &) override {
    testDefinition(name);
  }
  using PPCallbacks::Elifdef;
  using PPCallbacks::Elifndef;

  void Endif(SourceLocation place, SourceLocation) override {
    if (open_.empty()) return;
    Open closed = std::move(open_.back());
    open_.pop_back();
    closed.conditional.end = sources_.getFileOffset(place);
    if (closed.conditional.variance != Variance::None || !log_.isInPlatform(place))
      log_.files_[closed.file].conditionals.push_back(std::move(closed.conditional));
  }

  /// This comes after the #endif if the last branch is what was left out.
  void SourceRangeSkipped(clang::SourceRange range, SourceLocation) override {
    if (log_.isInPlatform(range.getBegin())) return;
    const auto [file, offset] = sources_.getDecomposedLoc(range.getBegin());
    std::vector<Conditional> &closed = log_.files_[file].conditionals;
    Conditional *owner = !closed.empty() && closed.back().end >= offset ? &closed.back()
                         : open_.empty()                                ? nullptr
                                                                        : &open_.back().conditional;
    if (owner) llvm::append_range(owner->skippedWords, identifiersIn(textOf(range)));
  }

private:
  struct Open {
    clang::FileID file;
    Conditional conditional;
  };

  std::string_view textOf(clang::SourceRange range) const {
    const auto [file, offset] = sources_.getDecomposedLoc(range.getBegin());
    return sources_.getBufferData(file).slice(offset, sources_.getFileOffset(range.getEnd()));
  }

  MacroState stateOf(const clang::IdentifierInfo &name, const clang::MacroInfo *macro, bool isExpanded) const {
    if (name.getName() == "__CUDA_ARCH__") return {&name, macro, isExpanded ? Variance::Target : Variance::Side};
    return {&name, macro, name.getName().starts_with("__CUDA_ARCH_") ? Variance::Target : variances_.lookup(macro)};
  }

  void consult(const clang::IdentifierInfo &name, bool isExpanded, std::vector<MacroState> &names) const {
    const MacroState state = stateOf(name, preprocessor_.getMacroInfo(&name), isExpanded);
    const auto isKnown = [&](const MacroState &known) {
      return known.name == &name && known.variance == state.variance;
    };
    if (llvm::any_of(names, isKnown)) return;
    names.push_back(state);
    if (!isExpanded || !state.macro) return;
    for (const clang::Token &token : state.macro->tokens())
      if (const clang::IdentifierInfo *inner = token.getIdentifierInfo();
          inner && state.macro->getParameterNum(inner) < 0)
        consult(*inner, true, names);
  }

  void begin(SourceLocation place) { open_.push_back({sources_.getFileID(place), {sources_.getFileOffset(place)}}); }

  void add(Conditional::Test test) {
    Conditional &conditional = open_.back().conditional;
    for (const MacroState &state : test.names) conditional.variance = std::max(conditional.variance, state.variance);
    conditional.tests.push_back(std::move(test));
  }

  void testDefinition(const clang::Token &token) {
    const clang::IdentifierInfo &name = *token.getIdentifierInfo();
    Conditional::Test test{"defined(" + name.getName().str() + ")", name.hasMacroDefinition()};
    consult(name, false, test.names);
    if (!open_.empty()) add(std::move(test));
  }

  void test(SourceLocation directive, clang::SourceRange condition, ConditionValueKind value) {
    if (value == CVK_NotEvaluated || open_.empty()) return;
    // The range starts inside a macro if the condition does, so the text is taken from the directive on.
    const std::string_view text = textOf({directive, sources_.getExpansionRange(condition.getEnd()).getEnd()});
    const llvm::StringRef rest =
        sources_.getBufferData(sources_.getFileID(directive)).substr(sources_.getFileOffset(directive));
    size_t end = rest.find('\n', text.size());
    while (end != llvm::StringRef::npos && rest.take_front(end).rtrim('\r').ends_with("\\"))
      end = rest.find('\n', end + 1);
    const llvm::StringRef line = rest.take_front(end);

    Conditional::Test test{.holds = value == CVK_True};
    bool followsDefined = false;
    const std::vector<Span> tokens = tokensOf(line);
    for (size_t i = 1; i < tokens.size(); ++i) {
      const llvm::StringRef word = line.slice(tokens[i].begin, tokens[i].end).ltrim("\\\r\n");
      test.text += (i > 1 && tokens[i - 1].end != tokens[i].begin ? " " : "") + word.str();
      if (word != "defined" && clang::isValidAsciiIdentifier(word))
        consult(*preprocessor_.getIdentifierInfo(word), !followsDefined, test.names);
      followsDefined = word == "defined" || (followsDefined && word == "(");
    }
    add(std::move(test));
  }

  MacroLog &log_;
  clang::Preprocessor &preprocessor_;
  const clang::SourceManager &sources_;
  std::vector<Open> open_;
  /// Of the macros that are defined under a condition with one.
  llvm::DenseMap<const clang::MacroInfo *, Variance> variances_;
};

MacroLog::MacroLog(clang::Preprocessor &preprocessor, const Preprocessing &nvcc)
    : preprocessor_(preprocessor), folders_(nvcc.folders) {
  preprocessor.addPPCallbacks(std::make_unique<Listener>(*this, preprocessor));
}

bool MacroLog::isInPlatform(SourceLocation place) const {
  const clang::SourceManager &sources = preprocessor_.getSourceManager();
  place = sources.getExpansionLoc(place);
  if (place.isInvalid()) return true;
  const clang::FileID file = sources.getFileID(place);
  if (const auto known = isPlatforms_.find(file); known != isPlatforms_.end()) return known->second;
  const clang::OptionalFileEntryRef entry = sources.getFileEntryRefForID(file);
  if (!entry) return !sources.isWrittenInCommandLineFile(place);
  const auto holdsIt = [&](const IncludeFolder &folder) {
    return folder.kind == IncludeFolder::Kind::Library && entry->getName().starts_with(folder.path.string());
  };
  return isPlatforms_[file] =
             entry->getName() == kPreludePath || (sources.isInSystemHeader(place) && llvm::none_of(folders_, holdsIt));
}

std::vector<const Expansion *> MacroLog::expansionsIn(clang::SourceRange range) const {
  const clang::SourceManager &sources = preprocessor_.getSourceManager();
  const clang::CharSourceRange written = sources.getExpansionRange(range);
  const auto log = files_.find(sources.getFileID(written.getBegin()));
  std::vector<const Expansion *> found;
  if (range.isInvalid() || log == files_.end()) return found;
  const std::vector<Expansion> &all = log->second.expansions;
  const unsigned begin = sources.getFileOffset(written.getBegin()), end = sources.getFileOffset(written.getEnd());
  for (const Expansion &expansion : all)
    if (expansion.offset >= begin && expansion.offset <= end) found.push_back(&expansion);
  return found;
}

std::vector<const Conditional *> MacroLog::conditionalsAt(clang::SourceRange range) const {
  const clang::SourceManager &sources = preprocessor_.getSourceManager();
  std::vector<const Conditional *> found;
  clang::SourceRange written = sources.getExpansionRange(range).getAsRange();
  // The directives that led to the file stand around it too.
  for (; written.isValid(); written = sources.getIncludeLoc(sources.getFileID(written.getBegin()))) {
    written = sources.getExpansionRange(written).getAsRange();
    const auto log = files_.find(sources.getFileID(written.getBegin()));
    if (log == files_.end()) continue;
    for (const Conditional &conditional : log->second.conditionals)
      if (conditional.begin <= sources.getFileOffset(written.getEnd()) &&
          conditional.end >= sources.getFileOffset(written.getBegin()))
        found.push_back(&conditional);
  }
  return found;
}

bool MacroLog::dependsOnSide(clang::SourceRange range) const {
  const unsigned begin = preprocessor_.getSourceManager().getDecomposedExpansionLoc(range.getBegin()).second;
  return llvm::any_of(expansionsIn(range),
                      [](const Expansion *one) { return one->state.variance != Variance::None; }) ||
         llvm::any_of(conditionalsAt(range), [&](const Conditional *one) {
           // One around the whole of a library's function only decides whether there is such a function.
           return one->variance != Variance::None && one->begin >= begin;
         });
}

bool MacroLog::userCodeDependsOnSide() const {
  const clang::SourceManager &sources = preprocessor_.getSourceManager();
  return llvm::any_of(files_, [&](const auto &entry) {
    const FileLog &log = entry.second;
    return !sources.isInSystemHeader(sources.getLocForStartOfFile(entry.first)) &&
           (llvm::any_of(log.expansions, [](const Expansion &one) { return one.state.variance != Variance::None; }) ||
            llvm::any_of(log.conditionals, [](const Conditional &one) { return one.variance != Variance::None; }));
  });
}

} // namespace warpsmith::frontend

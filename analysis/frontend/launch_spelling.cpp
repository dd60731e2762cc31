#include "analysis/frontend/launch_spelling.h"

#include "analysis/frontend/chevrons.h"

#include <clang/AST/ExprCXX.h>
#include <clang/Lex/Preprocessor.h>

namespace warpsmith::frontend {
namespace {

using clang::SourceLocation;

constexpr const char *kScattered = "macros assemble the launch from pieces that cannot be edited together";

int countWritten(const clang::CallExpr &call) {
  return static_cast<int>(
      llvm::count_if(call.arguments(), [](const clang::Expr *argument) { return !argument->isDefaultArgument(); }));
}

/// The source file, or a macro's definition as one of its uses expands it.
struct Text {
  clang::FileID id;
  /// The offset of its first byte in the file that spells it.
  size_t start = 0;
  std::string_view bytes;
};

class Tracer {
public:
  Tracer(const clang::Preprocessor &preprocessor, const Places &places)
      : preprocessor_(preprocessor), sources_(preprocessor.getSourceManager()), places_(places) {}

  std::variant<LaunchSpelling, std::string> spell(const clang::CUDAKernelCallExpr &launch,
                                                  const clang::DeclRefExpr &name, bool isGeneric) const {
    const SourceLocation open = written(launch.getConfig()->getBeginLoc());
    const SourceLocation close = written(launch.getConfig()->getRParenLoc());
    if (!sources_.isWrittenInMainFile(sources_.getExpansionLoc(open))) return kLaunchIsInHeader;
    LaunchSpelling spelling;
    const std::optional<Text> text = trace(open, spelling.macros);
    if (!text || sources_.getFileID(close) != text->id) return kScattered;

    spelling.isGeneric = isGeneric;
    if (!findCallee(launch, name, *text, spelling)) return kScattered;
    spelling.open = chevronsAt(open, *text);
    spelling.close = chevronsAt(close, *text);
    spelling.configurationCount = countWritten(*launch.getConfig());
    spelling.hasArguments = countWritten(launch) > 0;
    spelling.parenthesis = parenthesisAfter(close, *text);
    // Parentheses that hold text but no argument, such as an empty __VA_ARGS__, leave no place for a comma.
    spelling.needsTwoSteps = !spelling.parenthesis ||
                             (!spelling.hasArguments && !text->bytes.substr(*spelling.parenthesis).starts_with("()"));
    return spelling;
  }

private:
  /// Where a token that may have been passed through macros' arguments was written.
  SourceLocation written(SourceLocation place) const {
    while (sources_.isMacroArgExpansion(place)) place = sources_.getImmediateSpellingLoc(place);
    return place;
  }

  Span tokenAt(SourceLocation place, const Text &text) const {
    const SourceLocation spelled = sources_.getSpellingLoc(place);
    const size_t begin = sources_.getFileOffset(spelled) - text.start;
    return {begin, begin + clang::Lexer::MeasureTokenLength(spelled, sources_, preprocessor_.getLangOpts())};
  }

  Span chevronsAt(SourceLocation place, const Text &text) const {
    // A token that follows a backslash at once counts the backslash as its own.
    const size_t begin = text.bytes.find_first_of("<>", tokenAt(place, text).begin);
    return {begin, chevronsEnd(text.bytes, begin)};
  }

  std::optional<size_t> parenthesisAfter(SourceLocation place, const Text &text) const {
    const std::optional<clang::Token> next =
        clang::Lexer::findNextToken(sources_.getSpellingLoc(place), sources_, preprocessor_.getLangOpts());
    if (!next || next->isNot(clang::tok::l_paren)) return std::nullopt;
    const size_t offset = tokenAt(next->getLocation(), text).end - 1;
    return offset < text.bytes.size() ? std::optional(offset) : std::nullopt;
  }

  const clang::MacroInfo *macroSpelling(SourceLocation inBody, SourceLocation name) const {
    llvm::SmallString<32> buffer;
    const clang::IdentifierInfo *identifier =
        preprocessor_.getIdentifierInfo(preprocessor_.getSpelling(sources_.getSpellingLoc(name), buffer));
    const SourceLocation spelled = sources_.getSpellingLoc(inBody);
    for (const clang::MacroDirective *directive = preprocessor_.getLocalMacroDirectiveHistory(identifier); directive;
         directive = directive->getPrevious()) {
      const clang::MacroInfo *macro = directive->getMacroInfo();
      if (macro && !(spelled < macro->getDefinitionLoc()) && !(macro->getDefinitionEndLoc() < spelled)) return macro;
    }
    return nullptr;
  }

  /// The text that holds `place`, adding the uses of macros that lead to it from the source file.
  std::optional<Text> trace(SourceLocation place, std::vector<MacroUse> &uses) const {
    if (place.isFileID()) return Text{sources_.getFileID(place), 0, places_.text()};
    const SourceLocation name = written(sources_.getImmediateExpansionRange(place).getBegin());
    const clang::MacroInfo *macro = macroSpelling(place, name);
    const std::optional<Text> outer = macro ? trace(name, uses) : std::nullopt;
    if (!outer) return std::nullopt;

    const llvm::StringRef definition = clang::Lexer::getSourceText(
        clang::CharSourceRange::getTokenRange(macro->getDefinitionLoc(), macro->getDefinitionEndLoc()), sources_,
        preprocessor_.getLangOpts());
    MacroUse use{tokenAt(name, *outer), std::nullopt, definition.str(), macro->getNumParams() > 0,
                 places_.afterDirective(macro->getDefinitionLoc())};
    if (macro->isFunctionLike()) {
      const std::optional<size_t> parenthesis = parenthesisAfter(name, *outer);
      if (!parenthesis) return std::nullopt;
      use.arguments = *parenthesis + 1;
    }
    uses.push_back(std::move(use));
    return Text{sources_.getFileID(place), sources_.getFileOffset(macro->getDefinitionLoc()), definition};
  }

  /// The token of `text` that stands for `place`: itself, or the parameter or the macro's use that starts or ends with
  /// it.
  std::optional<Span> standIn(SourceLocation place, const Text &text, bool atStart) const {
    if (sources_.getFileID(place) == text.id) return tokenAt(place, text);
    if (place.isFileID()) return std::nullopt;
    if (sources_.isMacroArgExpansion(place))
      if (const std::optional<Span> found = standIn(sources_.getImmediateSpellingLoc(place), text, atStart))
        return found;
    const unsigned length =
        clang::Lexer::MeasureTokenLength(sources_.getSpellingLoc(place), sources_, preprocessor_.getLangOpts());
    SourceLocation outer;
    const bool isEdge =
        atStart ? sources_.isAtStartOfImmediateMacroExpansion(place, &outer)
                : sources_.isAtEndOfImmediateMacroExpansion(place.getLocWithOffset(static_cast<int>(length)), &outer);
    return isEdge ? standIn(outer, text, atStart) : std::nullopt;
  }

  bool findCallee(const clang::CUDAKernelCallExpr &launch, const clang::DeclRefExpr &name, const Text &text,
                  LaunchSpelling &spelling) const {
    const std::optional<Span> first = standIn(launch.getCallee()->getBeginLoc(), text, true);
    if (!first) return false;
    if (spelling.isGeneric && name.hasExplicitTemplateArgs()) {
      const std::optional<Span> last = standIn(name.getLocation(), text, false);
      if (last && launch.getCallee()->getBeginLoc() == name.getBeginLoc()) {
        spelling.callee = {first->begin, last->end};
        return true;
      }
      const auto arguments = clang::CharSourceRange::getTokenRange(name.getLAngleLoc(), name.getRAngleLoc());
      if (!sources_.isWrittenInMainFile(written(name.getLAngleLoc()))) return false;
      spelling.templateArguments = clang::Lexer::getSourceText(arguments, sources_, preprocessor_.getLangOpts());
      if (spelling.templateArguments.empty()) return false;
    }
    // All that lies between the callee's start and the chevrons is the callee, but comments there should stay.
    const size_t open = chevronsAt(written(launch.getConfig()->getBeginLoc()), text).begin;
    const std::optional<Span> last = standIn(launch.getCallee()->getEndLoc(), text, false);
    spelling.callee = {first->begin, last ? last->end : open};
    return first->begin < open && spelling.callee.end <= open;
  }

  const clang::Preprocessor &preprocessor_;
  const clang::SourceManager &sources_;
  const Places &places_;
};

} // namespace

std::variant<LaunchSpelling, std::string> spellLaunch(const clang::CUDAKernelCallExpr &launch,
                                                      const clang::DeclRefExpr &name, bool isGeneric,
                                                      const clang::Preprocessor &preprocessor, const Places &places) {
  return Tracer(preprocessor, places).spell(launch, name, isGeneric);
}

} // namespace warpsmith::frontend

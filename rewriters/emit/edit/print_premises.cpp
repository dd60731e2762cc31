#include "rewriters/emit/edit/print_premises.h"

#include "rewriters/emit/edit/launcher.h"
#include "support/files.h"
#include "support/text.h"

#include <algorithm>
#include <iomanip>

namespace warpsmith::rewrite {
namespace {

namespace fs = std::filesystem;

constexpr const char *kAdvice = "; optimize the source again";

struct Piece {
  const char *name, *definition;
};

constexpr std::array kPieces{
    Piece{
        "WARPSMITH_SAME(",
        "#define WARPSMITH_TEXT(...) #__VA_ARGS__\n"
        "#define WARPSMITH_SAME(now, ...) (__builtin_strcmp(WARPSMITH_TEXT(now), WARPSMITH_TEXT(__VA_ARGS__)) == 0)\n"},
    Piece{"WARPSMITH_HAS_FEATURES",
          "#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || defined(__CUDA_ARCH_FAMILY_SPECIFIC__)\n"
          "#define WARPSMITH_HAS_FEATURES 1\n#else\n#define WARPSMITH_HAS_FEATURES 0\n#endif\n"},
    Piece{"warpsmith_constant<",
          "template <bool warpsmith_b> struct warpsmith_constant { enum { warpsmith_holds = warpsmith_b }; };\n"},
    Piece{"warpsmith_same_type<",
          "template <typename, typename> struct warpsmith_same_type { enum { warpsmith_holds = 0 }; };\n"
          "template <typename warpsmith_t> struct warpsmith_same_type<warpsmith_t, warpsmith_t> { enum { "
          "warpsmith_holds = 1 }; };\n"},
    Piece{"warpsmith_digest(", R"(#if defined(__clang__) && defined(__has_embed)
#define WARPSMITH_READS_HEADERS
constexpr unsigned long long warpsmith_digest(const int *warpsmith_text, unsigned long long warpsmith_at, unsigned long long warpsmith_count) {
  return warpsmith_count == 1
      ? warpsmith_text[warpsmith_at] * (warpsmith_at * warpsmith_at * warpsmith_at * 0x9e3779b97f4a7c15ull + 1)
      : warpsmith_digest(warpsmith_text, warpsmith_at, warpsmith_count / 2) +
            warpsmith_digest(warpsmith_text, warpsmith_at + warpsmith_count / 2, warpsmith_count - warpsmith_count / 2);
}
#endif
)"}};

std::string messageAbout(std::string subject) {
  std::ranges::replace_if(subject, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return concat(std::quoted(concat("warpsmith: ", subject, " is not what this file was made for", kAdvice)));
}

/// What an #include in the source would call it.
std::string includeNameOf(const fs::path &header, const frontend::SourceFile &source) {
  const fs::path file = fs::weakly_canonical(header),
                 home = fs::weakly_canonical(fs::absolute(source.path).parent_path());
  std::vector<fs::path> folders = source.includeFolders;
  folders.insert(folders.begin(), home);
  for (const fs::path &folder : folders)
    if (const fs::path name = file.lexically_relative(fs::weakly_canonical(folder));
        !name.empty() && *name.begin() != "..")
      return name;
  return file.lexically_relative(home);
}

bool canBeQuoted(const std::string &name) { return name.find_first_of("\"\\\r\n") == std::string::npos; }

} // namespace

void PremisePrinter::add(std::string check) {
  if (std::ranges::count(checks_, check) == 0) checks_.push_back(std::move(check));
}

std::string PremisePrinter::isSameMacro(const std::string &name, const frontend::MacroDefinition &definition) {
  if (definition.parameters.empty() && definition.body.find('#') == std::string::npos)
    return concat("WARPSMITH_SAME(", name, ", ", definition.body, ")");
  // A twin takes arguments and pastes tokens as the macro itself does.
  twins_.insert(concat("#define WARPSMITH_WAS_", name, definition.parameters, " ", definition.body, "\n"));
  std::vector<std::string> arguments;
  for (int i = 0; definition.parameters.size() > 2 && i <= std::ranges::count(definition.parameters, ','); ++i)
    arguments.push_back(concat("_", i));
  const std::string call = definition.parameters.empty() ? "" : "(" + join(arguments, ", ") + ")";
  return concat("WARPSMITH_SAME(", name, call, ", WARPSMITH_WAS_", name, call, ")");
}

std::string PremisePrinter::headerTest(const fs::path &header) const {
  const std::string name = includeNameOf(header, source_), text = readFile(header);
  if (!canBeQuoted(name) || text.empty()) return "";
  // Compilers give up on longer computations.
  constexpr size_t kMostBytes = 100000;
  const size_t count = std::min(text.size(), kMostBytes);
  uint64_t digest = 0;
  for (uint64_t at = 0; at < count; ++at)
    digest += static_cast<unsigned char>(text[at]) * (at * at * at * 0x9e3779b97f4a7c15ULL + 1);
  const std::string array = concat("warpsmith_text_", std::hex, digest);
  return concat("#ifdef WARPSMITH_READS_HEADERS\n#if __has_embed(\"", name, "\")\n  constexpr int ", array,
                "[] = {\n#embed \"", name, "\" suffix(,)\n  0};\n  if (!warpsmith_constant<(sizeof ", array,
                " / sizeof(int) == ", text.size() + 1, " && warpsmith_digest(", array, ", 0, ", count, ") == 0x",
                std::hex, digest, "ull)>::warpsmith_holds) return false;\n#endif\n#endif\n");
}

void PremisePrinter::require(const frontend::Premises &premises) {
  // They were read for the device, and the host may see otherwise.
  const auto demand = [&](const std::string &check) {
    add(premises.dependsOnSide ? concat("#ifdef __CUDA_ARCH__\n", check, "#endif\n") : check);
  };
  for (const std::string &condition : premises.conditions)
    demand(concat("#if !(", condition, ")\n#error ", messageAbout(condition), "\n#endif\n"));
  if (premises.dependsOnTarget) {
    std::vector<std::string> targets;
    for (const std::string &architecture : source_.architectures)
      targets.push_back(concat("(__CUDA_ARCH__ == ", frontend::capabilityOf(architecture) * 10, " && ",
                               std::isdigit(architecture.back()) ? "!" : "", "WARPSMITH_HAS_FEATURES)"));
    add(concat("#if defined(__CUDA_ARCH__) && !(", join(targets, " || "), ")\n#error ",
               messageAbout("the architecture"), "\n#endif\n"));
  }
  for (const auto &[name, definition] : premises.macros)
    add(concat("static_assert(", isSameMacro(name, definition), ", ", messageAbout(name), ");\n"));
  const auto state = [&](const std::string &condition, const std::string &subject) {
    demand(concat("static_assert(", condition, ", ", messageAbout(subject), ");\n"));
  };
  for (const auto &[condition, name] : premises.constants) state(condition, name);
  for (const auto &[written, meant] : premises.types)
    state(concat("warpsmith_same_type< ", written, ", ", meant, ">::warpsmith_holds"), written);
}

std::string PremisePrinter::headerTests(const std::set<fs::path> &headers) const {
  std::string text;
  for (const fs::path &header : headers) text += headerTest(header);
  return text;
}

std::string PremisePrinter::function(const std::string &name, const frontend::Premises &premises) {
  std::string text = concat("inline bool ", name, "() {\n");
  for (const std::string &condition : premises.conditions)
    text += concat("#if !(", condition, ")\n  return false;\n#endif\n");
  text += headerTests(premises.headers);
  std::vector<std::string> tests(premises.values.begin(), premises.values.end());
  for (const auto &[macro, definition] : premises.macros)
    tests.push_back(concat("warpsmith_constant<", isSameMacro(macro, definition), ">::warpsmith_holds"));
  for (const auto &[condition, constant] : premises.constants) tests.push_back(condition);
  return concat(text, "  return ", tests.empty() ? "true" : join(tests, " &&\n         "), ";\n}\n");
}

std::string PremisePrinter::finish(const std::string &functions) const {
  const std::string code = join({twins_.begin(), twins_.end()}, "") + join(checks_, "") + functions;
  if (code.empty()) return "";
  std::string text =
      comment("warpsmith: what the generated code was made from. A build that differs stops, or runs the original.");
  for (const Piece &piece : kPieces)
    if (code.find(piece.name) != std::string::npos) text += piece.definition;
  return text + code;
}

} // namespace warpsmith::rewrite

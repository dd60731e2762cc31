// Clang rejects some code that nvcc takes. A second reading changes what the parser sees at those places, and no byte
// of the text, so that all offsets stay valid.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace clang {
class ASTContext;
class Diagnostic;
class Sema;
class Token;
} // namespace clang

namespace warpsmith::frontend {

struct Repairs {
  /// A file and an offset.
  using Spot = std::pair<std::string, unsigned>;

  /// Functions whose execution spaces differ between declarations, or from their callers'. nvcc merges those, where
  /// Clang takes them for overloads, so they are all read as `__host__ __device__`.
  std::set<std::string> onBothSides;
  /// The names in specializations that leave out their template's execution spaces, and whether one is the host.
  std::map<Spot, bool> specializations;
  /// Member templates that are named without the `template` that the standard asks for.
  std::set<Spot> templateNames;
  /// Uses of `__shared__` on an object with a constructor, and on an extern one that is no array. The lifter knows them
  /// by the attribute `nodebug`, which they get in its place.
  std::set<Spot> sharedObjects, externShared;

  bool operator==(const Repairs &) const = default;
};

/// Carries out the repairs that are known, and finds more in the errors of this reading.
class Repairer {
public:
  explicit Repairer(Repairs known) : known_(std::move(known)), found_(known_) {}

  /// For each token, as the parser gets it.
  void watch(clang::Token &token, clang::Sema &sema);
  void noteDiagnostic(const clang::Diagnostic &diagnostic, bool isError);
  /// The known ones too.
  Repairs finish(const clang::ASTContext &context);

private:
  void forceBothSides(const clang::Token &token, clang::Sema &sema);

  Repairs known_, found_;
  std::vector<Repairs::Spot> sharedTokens_;
  /// Names on the lines of errors that stand between a `.`, `->` or `::` and a `<`.
  std::vector<std::pair<Repairs::Spot, std::string>> suspects_;
  std::vector<std::pair<Repairs::Spot, std::string>> unmatched_;
  enum class Forcing : uint8_t { No, UntilBody, ForOneMoreToken } forcing_ = Forcing::No;
};

} // namespace warpsmith::frontend

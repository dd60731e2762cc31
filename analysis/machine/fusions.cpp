#include "analysis/machine/fusions.h"

#include "analysis/machine/likeness.h"

#include <llvm/ADT/STLExtras.h>

#include <cmath>
#include <set>

namespace warpsmith::machine {
namespace {

using Kind = Value::Kind;
using AssemblyGetter = std::function<const Assembly &()>;

/// A set of choices: bits for fusing the first term and the second, and one for neither.
using Choices = unsigned;
constexpr Choices kUnfused = 4, kAnyChoice = 7;

Choices fusing(int term) { return 1U << term; }

Choices mirrored(Choices choices) { return (choices & kUnfused) | (choices & 1) << 1 | (choices & 2) >> 1; }

Choices fusedByAssembler(const ValueGraph &graph, const MachineSum &sum, const AssembledSum &assembled) {
  if (!assembled.isFused) return kUnfused;
  const auto comesFrom = [&](const Ref &ref, int line) {
    return llvm::any_of(graph.alternativesOf(ref), [&](const Ref &one) { return graph[one].line == line; });
  };
  Choices possible = 0;
  for (const int term : {0, 1})
    if (graph.mayBeProduct(sum.terms.at(term)) && !graph[sum.terms.at(term)].isConverted) possible |= fusing(term);
  if (possible != 3) return possible;
  if (graph.areSame(sum.terms[0], sum.terms[1])) return possible;
  // The addend is the product that was rounded. Failing that, a factor may tell.
  std::array<int, 2> votes{};
  for (const int term : {0, 1}) {
    votes.at(term) = comesFrom(sum.terms.at(1 - term), assembled.addendLine) ? 4 : 0;
    for (const int line : assembled.factorLines)
      votes.at(term) +=
          llvm::any_of(graph[sum.terms.at(term)].operands, [&](const Ref &one) { return comesFrom(one, line); });
  }
  // Such a call hides who wrote a register, and its result is no product.
  if (votes == std::array{0, 0})
    for (const int term : {0, 1}) votes.at(term) = graph[sum.terms.at(1 - term)].isRounded ? 1 : 0;
  return votes[0] == votes[1] ? 0 : fusing(votes[0] > votes[1] ? 0 : 1);
}

/// What the machine code does at a sum of the PTX. Nothing if ptxas dropped the sum.
std::optional<Choices> choicesAt(const ValueGraph &graph, const MachineSum &sum, const AssemblyGetter &assembly) {
  if (sum.isFma) return fusing(0);
  if (sum.scales) {
    const auto product = assembly().find(graph[sum.terms[0]].line);
    return product != assembly().end() && llvm::any_of(product->second, std::mem_fn(&AssembledSum::isScaled))
               ? fusing(0)
               : kUnfused;
  }
  if (!sum.isOpen) return kUnfused;
  const auto found = assembly().find(sum.instruction->line);
  if (found == assembly().end())
    return graph.mayBeProduct(sum.terms[0]) || graph.mayBeProduct(sum.terms[1]) ? std::nullopt
                                                                                : std::optional(kUnfused);
  Choices choices = kAnyChoice;
  for (const AssembledSum &assembled : found->second) choices &= fusedByAssembler(graph, sum, assembled);
  return choices;
}

/// A sum of the probe, once for each copy that the compiler made of it.
struct Instance {
  std::array<Ref, 2> terms;
  /// Among the source's sums; nothing for one of a library's.
  std::optional<size_t> sum;
  bool isFma = false;
  bool scales = false;
  /// It is an instruction of its own only if the compiler narrows it.
  bool mayBeMissing = false;
  /// Fusing these gives the same bits as not fusing, since the product is exact.
  Choices exact = 0;
  /// The terms whose product has a factor of 1, so that whatever is fused there is another product.
  Choices vanished = 0;
  /// Those whose product has a factor that is 1 on some paths.
  Choices mayVanish = 0;
  bool isMatched = false;
  /// The instructions that it is the likest for.
  int claims = 0;
};

class Reader {
public:
  Reader(const ValueGraph &original, const AssemblyGetter &assembly, const ValueGraph &probe,
         const std::vector<SumLabels> &sums)
      : original_(original), probe_(probe), likeness_(probe, original), allowed_(sums.size(), kAnyChoice),
        types_(sums.size(), ir::Type::Void) {
    for (const MachineSum &sum : original.sums)
      if (const std::optional<Choices> choices = choicesAt(original, sum, assembly))
        machine_.emplace_back(&sum, *choices);
    findInstances(sums);
  }

  Fusions read() {
    std::vector<Guess> guesses;
    std::set<std::optional<size_t>> found;
    for (const auto &[sum, choices] : machine_) {
      std::vector<Match> matches;
      for (Instance &instance : instances_) addMatches(instance, *sum, choices, true, matches);
      // A factor of -2 becomes such a sum, which the source does not have.
      const bool isMereDoubling = sum->terms[0] == sum->terms[1] && !original_.mayBeProduct(sum->terms[0]);
      if (matches.empty() && !isMereDoubling) {
        for (Instance &instance : instances_) addMatches(instance, *sum, choices, false, matches);
        if (!matches.empty()) guesses.push_back({sum, choices, matches[0].instance});
      }
      take(matches);
      for (const Match &match : matches) found.insert(match.instance->sum);
      if (!matches.empty()) ++matches[0].instance->claims;
      result_.hasStrayFusion |= matches.empty() && (choices & kUnfused) == 0;
    }
    // The original may have merged copies that the probe keeps apart.
    for (Instance &instance : instances_) {
      if (instance.isMatched || !instance.sum) continue;
      if (instance.mayBeMissing) {
        allowed_[*instance.sum] &= kUnfused;
        continue;
      }
      std::vector<Match> matches;
      if (!isFolded(instance))
        for (const auto &[sum, choices] : machine_) addMatches(instance, *sum, choices, false, matches);
      take(matches);
      if (!matches.empty() && !found.contains(instance.sum)) takeRivals(instance, matches[0].likeness, guesses);
      if (matches.empty()) allowed_[*instance.sum] &= hasProduct(instance) ? 0 : kUnfused | instance.exact;
    }
    for (size_t sum = 0; sum < allowed_.size(); ++sum) result_.ofSums.push_back(fusionOf(sum));
    return std::move(result_);
  }

private:
  struct Match {
    double likeness;
    Instance *instance;
    /// By the instance's terms.
    Choices choices;
    ir::Type type;
  };

  /// An instruction that is equal to no sum of the probe.
  struct Guess {
    const MachineSum *sum;
    Choices choices;
    const Instance *likest;
  };

  bool isFolded(const Instance &instance) const {
    return llvm::all_of(instance.terms, [&](const Ref &term) { return probe_[term].kind == Kind::Constant; });
  }

  /// A doubling that the original has no sum for is a factor of another.
  bool hasProduct(const Instance &instance) const {
    return !probe_.isDoubling(instance.terms) &&
           llvm::any_of(instance.terms, [&](const Ref &term) { return probe_.mayBeProduct(term); });
  }

  void noteFactors(const std::array<Ref, 2> &factors, int term, Instance &instance) const {
    const Value &a = probe_[factors[0]], &b = probe_[factors[1]], &product = probe_[instance.terms.at(term)];
    const auto is = [](const Value &factor, double number) {
      return factor.kind == Kind::Constant && factor.constant == number;
    };
    // A register that holds 1 here may hold other values elsewhere, but then the product is seen to be its factor.
    const bool hasUnit = is(a, 1) || is(b, 1) || (product.kind != Kind::Choice && (&product == &a || &product == &b));
    if (hasUnit) instance.vanished |= fusing(term);
    for (const int side : {0, 1})
      if (llvm::any_of(probe_.alternativesOf(factors.at(side)), [&](const Ref &one) { return is(probe_[one], 1); }))
        instance.mayVanish |= fusing(term);
    const bool isFolded = a.kind == Kind::Constant && b.kind == Kind::Constant && product.kind == Kind::Constant;
    if (hasUnit || is(a, 0) || is(b, 0) || (isFolded && std::fma(a.constant, b.constant, -product.constant) == 0))
      instance.exact |= fusing(term);
  }

  void findInstances(const std::vector<SumLabels> &sums) {
    std::map<int, std::pair<size_t, int>> owners;
    for (size_t sum = 0; sum < sums.size(); ++sum)
      for (const int term : {0, 1}) owners[sums[sum].at(term).value] = {sum, term};
    std::map<int, Ref> latest;
    std::map<size_t, std::pair<Instance, Choices>> open;
    for (const Sighting &sighting : probe_.sightings) {
      latest[sighting.label] = sighting.value;
      const auto owner = owners.find(sighting.label);
      if (owner == owners.end()) {
        labels_.emplace(sighting.value.value, sighting.label);
        continue;
      }
      const auto [sum, term] = owner->second;
      auto &[instance, seen] = open[sum];
      instance.sum = sum;
      instance.scales = sums[sum][0].isScaled;
      instance.mayBeMissing = sums[sum][0].isScaledAsDouble;
      instance.terms.at(term) = {sighting.value.value, sighting.value.isNegated != sums[sum].at(term).isNegated};
      instance.terms.at(term).isNegated &= !instance.scales;
      if (const auto &factors = sums[sum].at(term).factors;
          factors && latest.contains((*factors)[0]) && latest.contains((*factors)[1]))
        noteFactors({latest.at((*factors)[0]), latest.at((*factors)[1])}, term, instance);
      if ((seen |= fusing(term)) != 3) continue;
      instances_.push_back(instance);
      open.erase(sum);
    }
    for (const auto &entry : open) allowed_[entry.first] = 0;

    std::set<std::pair<uint64_t, uint64_t>> spelled;
    const auto keyOf = [&](const std::array<Ref, 2> &terms) {
      return std::pair<uint64_t, uint64_t>(std::minmax(probe_[terms[0]].shape, probe_[terms[1]].shape));
    };
    for (const Instance &instance : instances_) spelled.insert(keyOf(instance.terms));
    for (const MachineSum &sum : probe_.sums)
      if (sum.isFma || !spelled.contains(keyOf(sum.terms)))
        instances_.push_back({.terms = sum.terms, .isFma = sum.isFma, .scales = sum.scales});
  }

  /// Keeps only the likest, the best first. Equal shapes are quick to find, and nothing is liker.
  void addMatches(Instance &instance, const MachineSum &sum, Choices choices, bool onlyEqual,
                  std::vector<Match> &matches) {
    if (instance.scales != sum.scales) return;
    if (probe_.isDoubling(instance.terms) && !original_.isDoubling(sum.terms)) return;
    for (const bool isMirrored : {false, true}) {
      const std::array terms{sum.terms.at(isMirrored ? 1 : 0), sum.terms.at(isMirrored ? 0 : 1)};
      const auto isEqual = [&](int term) { return likeness_.areEqual(instance.terms.at(term), terms.at(term)); };
      if ((instance.isFma && (isMirrored || !sum.isFma)) || (onlyEqual && !(isEqual(0) && isEqual(1)))) continue;
      // Estimates cannot tell a sine from its cosine, or two small random numbers apart.
      constexpr double kSameShapes = 0.05;
      const auto hasShape = [&](int term) {
        return probe_[instance.terms.at(term)].shape == original_[terms.at(term)].shape && isEqual(term);
      };
      const double likeness = likeness_.ofTerms(instance.terms, terms) + (hasShape(0) && hasShape(1) ? kSameShapes : 0);
      // Less than this is chance: a sine and a cosine differ only in integers, which likeness does not follow.
      constexpr double kTie = 0.002;
      if (likeness < 0 || (!matches.empty() && likeness < matches[0].likeness - kTie)) continue;
      const bool isBest = matches.empty() || likeness > matches[0].likeness;
      if (isBest) std::erase_if(matches, [&](const Match &match) { return match.likeness < likeness - kTie; });
      Choices own = isMirrored ? mirrored(choices) : choices;
      // Where the compiler has made a copy of the code for a factor of 1, no product is left to round.
      for (const int term : {0, 1})
        if (own == kUnfused && (instance.mayVanish & fusing(term)) != 0 && !original_.mayBeProduct(terms.at(term)))
          own |= fusing(term);
      // Of two products that are the same, either may be the one.
      if ((own & 3) != 0 && original_.areSame(terms[0], terms[1])) own |= 3;
      matches.insert(isBest ? matches.begin() : matches.end(), {likeness, &instance, own, sum.type});
    }
  }

  /// Where one sum of the source got no instruction and another got two, a guess may have been wrong.
  void takeRivals(Instance &instance, double best, const std::vector<Guess> &guesses) {
    constexpr double kPlausible = 0.5;
    for (const Guess &guess : guesses) {
      if (guess.likest->claims < 2) continue;
      std::vector<Match> matches;
      addMatches(instance, *guess.sum, guess.choices, false, matches);
      if (!matches.empty() && matches[0].likeness >= best * kPlausible) take(matches);
    }
  }

  void take(const std::vector<Match> &matches) {
    for (const Match &match : matches) {
      Instance &instance = *match.instance;
      instance.isMatched = true;
      if (!instance.sum) {
        for (const int term : {0, 1})
          if (const auto label = labels_.find(instance.terms.at(term).value);
              label != labels_.end() && !instance.isFma && (match.choices & fusing(term)) != 0)
            result_.fusedElsewhere = label->second;
        continue;
      }
      Choices choices = match.choices & ~instance.vanished;
      if ((choices & (kUnfused | instance.exact)) != 0) choices |= kUnfused | instance.exact;
      allowed_[*instance.sum] &= choices;
      ir::Type &type = types_[*instance.sum];
      if ((match.choices & kUnfused) != 0) continue;
      if (type != ir::Type::Void && type != match.type) allowed_[*instance.sum] = 0;
      type = match.type;
    }
  }

  std::optional<Fusion> fusionOf(size_t sum) const {
    const Choices choices = allowed_[sum];
    if (choices == 0) return std::nullopt;
    if ((choices & kUnfused) != 0 && (choices == kAnyChoice || types_[sum] == ir::Type::Void || choices == kUnfused))
      return Fusion();
    return Fusion{(choices & 1) != 0 ? 0 : 1, types_[sum]};
  }

  const ValueGraph &original_, &probe_;
  Likeness likeness_;
  std::vector<std::pair<const MachineSum *, Choices>> machine_;
  std::vector<Instance> instances_;
  /// Of the probe's values that are factors or arguments.
  std::map<int, int> labels_;
  std::vector<Choices> allowed_;
  std::vector<ir::Type> types_;
  Fusions result_;
};

} // namespace

Fusions readFusions(const ValueGraph &original, const AssemblyGetter &assembly, const ValueGraph &probe,
                    const std::vector<SumLabels> &sums) {
  return Reader(original, assembly, probe, sums).read();
}

bool areFused(const ValueGraph &graph, const AssemblyGetter &assembly, std::string_view origin) {
  return llvm::all_of(graph.sums, [&](const MachineSum &sum) {
    const Choices choices =
        sum.instruction->origin.find(origin) == std::string::npos ? 1 : choicesAt(graph, sum, assembly).value_or(1);
    return (choices & 3) != 0;
  });
}

} // namespace warpsmith::machine

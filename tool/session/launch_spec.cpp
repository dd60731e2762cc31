#include "tool/session/launch_spec.h"

#include "analysis/ir/walk.h"
#include "analysis/model/guess_sample.h"
#include "rewriters/core/host_plan.h"
#include "support/text.h"
#include "tool/session/generated_inputs.h"
#include "tool/session/options.h"

#include <algorithm>
#include <charconv>

namespace warpsmith::tool {
namespace {

using Words = std::vector<std::string>;

/// The member's name is what its kernel calls it, unless that is private.
std::string labelOf(const ir::Var &parameter) {
  return parameter->source.starts_with('(') || parameter->source.empty() ? parameter->name : parameter->source;
}

std::string shapeOf(const std::array<uint32_t, 3> &sides) {
  return concat(sides[0], sides[1] * sides[2] == 1 ? "" : concat("x", sides[1]),
                sides[2] == 1 ? "" : concat("x", sides[2]));
}

template <typename Number>
std::optional<Number> numberIn(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

const frontend::KernelSource &kernelFor(const frontend::SourceFile &source, Words &words) {
  // The arguments of a template may have spaces between them.
  const auto values = std::ranges::find_if(words, [](const std::string &word) { return word.find('=') != word.npos; });
  const std::string name = join(Words(words.begin(), values), " ");
  std::vector<const frontend::KernelSource *> found;
  Words known;
  for (const frontend::KernelSource &kernel : source.kernels) {
    known.push_back(kernel.displayName);
    if (name.empty() || name == kernel.name || name == kernel.displayName) found.push_back(&kernel);
  }
  if (known.empty()) throw UsageError("--launch: the file has no kernel; a template needs an explicit instantiation");
  if (found.size() != 1) throw UsageError(concat("--launch must start with the name of one of ", join(known, ", ")));
  if (const auto *reason = std::get_if<Reason>(&found[0]->lifted))
    throw Error(concat("--launch cannot size the buffers of '", found[0]->displayName, "': ", reason->text),
                reason->location);
  if (found[0]->obstacle) throw Error(found[0]->obstacle->text, found[0]->obstacle->location);
  words.erase(words.begin(), values);
  return *found[0];
}

class SpecReader {
public:
  SpecReader(const frontend::KernelSource &source, const Words &words)
      : source_(source), kernel_(std::get<ir::Kernel>(source.lifted)) {
    for (const std::string &word : words) {
      const size_t equals = word.find('=');
      if (equals == std::string::npos || !given_.emplace(word.substr(0, equals), word.substr(equals + 1)).second)
        reject(concat("'", word, "' is not a new NAME=VALUE"));
    }
  }

  DescribedLaunch read() {
    DescribedLaunch launch{&source_};
    ir::Sample &sample = launch.sample;
    sample.grid = shape("grid");
    sample.block = shape("block");
    if (!rewrite::runStep({.value = ir::call(ir::Type::Bool, rewrite::kValidGeometry, {})}, sample))
      reject("CUDA has no such grid or block");
    if (given_.contains("shared")) sample.sharedBytes = whole<uint32_t>("shared");
    const ir::VarSet used = ir::mentionedIn(kernel_.body);
    for (const ir::Var &parameter : kernel_.parameters) {
      if (ir::isMemory(parameter))
        readBuffer(parameter, launch);
      else
        sample.values[parameter] = used.contains(parameter) || given_.contains(labelOf(parameter))
                                       ? scalar(parameter)
                                       : ir::Scalar{parameter->type};
    }
    for (const auto &[name, value] : given_)
      if (!taken_.contains(name)) reject(concat("it has no parameter '", name, "'"));
    return launch;
  }

private:
  [[noreturn]] void reject(const std::string &why) const {
    throw UsageError(concat("--launch for '", source_.displayName, "': ", why, "; a whole one reads \"",
                            suggestedSpec(source_, model::guessSample(kernel_)), "\""));
  }

  const std::string &take(const std::string &name) {
    if (!given_.contains(name)) reject(concat("'", name, "' is missing"));
    return given_.at(*taken_.insert(name).first);
  }

  template <typename Number>
  Number whole(const std::string &name) {
    const std::optional<Number> number = numberIn<Number>(take(name));
    if (!number) reject(concat("'", given_.at(name), "' is no value for '", name, "'"));
    return *number;
  }

  std::array<uint32_t, 3> shape(const std::string &name) {
    std::array<uint32_t, 3> sides{1, 1, 1};
    std::istringstream parts(take(name) + "x");
    size_t count = 0;
    for (std::string part; std::getline(parts, part, 'x'); ++count) {
      if (count == sides.size() || !numberIn<uint32_t>(part))
        reject(concat("'", name, "' needs one to three sizes, as in 32x8"));
      sides.at(count) = *numberIn<uint32_t>(part);
    }
    return sides;
  }

  ir::Scalar scalar(const ir::Var &parameter) {
    const std::string name = labelOf(parameter), &text = take(name);
    if (ir::isFloat(parameter->type)) return ir::Scalar::ofFloat(parameter->type, whole<double>(name));
    const int64_t number = text == "true" ? 1 : text == "false" ? 0 : whole<int64_t>(name);
    const ir::Scalar value = ir::Scalar::ofInteger(parameter->type, number);
    if (value.bits != number || (number < 0 && !ir::isSigned(parameter->type)))
      reject(concat(text, " does not fit '", name, "'"));
    return value;
  }

  void readBuffer(const ir::Var &buffer, DescribedLaunch &launch) {
    if (!given_.contains(labelOf(buffer))) return;
    const std::string &text = take(labelOf(buffer));
    const auto other = std::ranges::find_if(
        kernel_.parameters, [&](const ir::Var &one) { return ir::isMemory(one) && labelOf(one) == text; });
    if (other == kernel_.parameters.end())
      launch.bytes[buffer] = whole<uint64_t>(labelOf(buffer));
    else if (given_.contains(text) && !numberIn<uint64_t>(given_.at(text)))
      reject(concat("'", text, "' stands for another buffer itself"));
    else
      launch.aliases[buffer] = *other;
  }

  const frontend::KernelSource &source_;
  const ir::Kernel &kernel_;
  std::map<std::string, std::string> given_;
  std::set<std::string> taken_;
};

} // namespace

runtime::Capture captureFromSpecs(const frontend::SourceFile &source, const std::vector<Words> &specs,
                                  const std::filesystem::path &folder) {
  runtime::Capture capture{folder};
  if (!folder.empty()) std::filesystem::create_directory(folder);
  for (Words words : specs) {
    const frontend::KernelSource &kernel = kernelFor(source, words);
    auto captured = std::ranges::find(capture.kernels, kernel.symbol, &runtime::CapturedKernel::name);
    if (captured == capture.kernels.end()) captured = capture.kernels.insert(captured, {kernel.symbol});
    ++captured->count;
    captured->launches.push_back(withGeneratedInputs(SpecReader(kernel, words).read(), folder));
  }
  return capture;
}

std::string suggestedSpec(const frontend::KernelSource &kernel, const ir::Sample &sample) {
  const bool hasBlank = kernel.displayName.find(' ') != std::string::npos;
  std::string spec = concat(hasBlank ? "'" + kernel.displayName + "'" : kernel.displayName,
                            " grid=", shapeOf(sample.grid), " block=", shapeOf(sample.block));
  if (sample.sharedBytes > 0) spec += concat(" shared=", sample.sharedBytes);
  const ir::VarSet used = ir::mentionedIn(std::get<ir::Kernel>(kernel.lifted).body);
  for (const auto &[parameter, value] : sample.values)
    if (!ir::isMemory(parameter) && used.contains(parameter))
      spec +=
          concat(" ", labelOf(parameter), "=", ir::isFloat(value.type) ? concat(value.asDouble()) : concat(value.bits));
  return spec;
}

} // namespace warpsmith::tool

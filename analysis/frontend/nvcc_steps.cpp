#include "analysis/frontend/nvcc_steps.h"

#include "analysis/frontend/nvcc_flags.h"
#include "support/error.h"
#include "support/process.h"
#include "support/words.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

namespace warpsmith::frontend {

std::optional<std::string> valueOf(const Words &words, const std::string &prefix) {
  for (size_t i = words.size(); i-- > 0;) {
    if (words[i] == prefix && i + 1 < words.size()) return words[i + 1];
    if (words[i].starts_with(prefix)) return words[i].substr(prefix.size());
  }
  return std::nullopt;
}

NvccSteps stepsOf(const std::filesystem::path &nvcc, const Words &flags) {
  Command command{{nvcc.string(), "--dryrun", "-c", "source.cu"}, withoutAmbientFlags()};
  llvm::append_range(command.arguments, flags);
  const Outcome outcome = run(command);
  if (!outcome.succeeded()) throw Error("nvcc rejects these flags: " + llvm::StringRef(outcome.output).rtrim().str());

  NvccSteps steps;
  for (llvm::StringRef line : llvm::split(outcome.output, '\n')) {
    if (!line.consume_front("#$ ")) continue;
    const bool listsIncludes = line.consume_front("INCLUDES=") || line.consume_front("SYSTEM_INCLUDES=");
    const Words words = splitWords(line).value_or(Words());
    if (words.empty()) continue;
    if (listsIncludes)
      llvm::append_range(steps.toolkitIncludes, words);
    else if (llvm::is_contained(words, "-E") && valueOf(words, "-D__CUDA_ARCH__="))
      steps.devices.push_back({.preprocessor = words});
    else if (llvm::is_contained(words, "-E"))
      steps.hostPreprocessor = words;
    else if (words[0].ends_with("cicc") && !steps.devices.empty())
      steps.devices.back().compiler = words;
    else if (words[0].ends_with("ptxas") && !steps.devices.empty())
      steps.devices.back().assemblers.push_back(words);
  }
  std::erase_if(steps.devices, [](const DeviceSteps &device) { return device.compiler.empty(); });
  if (steps.devices.empty() || steps.hostPreprocessor.empty())
    throw Error("with these flags nvcc compiles no device code");
  return steps;
}

} // namespace warpsmith::frontend

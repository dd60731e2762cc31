// Stored plans hold these digests, so what is written here must not change. The fixture in the tests sees to that.
#include "tool/plan/key.h"

#include "analysis/ir/fingerprint.h"
#include "analysis/ir/walk.h"
#include "runtime/compile/cache.h"
#include "support/text.h"

namespace warpsmith::tool {
namespace {

using namespace ir;

std::string whatItFixes(const frontend::LaunchSite &site) {
  std::string text;
  for (const std::optional<uint32_t> &side : site.block) text += concat(side.value_or(0), "x");
  for (const auto &[position, value] : site.constantArguments) text += concat(" ", position, "=", value.bits);
  return text;
}

} // namespace

std::string keyOf(const frontend::KernelSource &source, const frontend::Toolchain &toolchain) {
  const auto *kernel = std::get_if<Kernel>(&source.lifted);
  if (!kernel || source.obstacle) return "";
  std::ostringstream text;
  text << fingerprintOf(*kernel);
  std::set<std::string> sites;
  for (const frontend::LaunchSite &site : source.sites)
    if (!site.obstacle) sites.insert(whatItFixes(site));
  for (const std::string &site : sites) text << '\n' << site;
  text << '\n' << kernel->maxThreadsPerBlock << ' ' << join(toolchain.nvrtcOptions, " ");
  if (toolchain.debugsDevice) text << " -G";
  // Another release of nvcc may fuse other products, and the code would then not be what was verified.
  if (anyNode(kernel->body, [](const Expr &node) { return node->op == Op::Mul && isFloat(node->type); }))
    text << " nvcc " << toolchain.nvcc.version.substr(0, toolchain.nvcc.version.rfind('.'));
  return runtime::digest(text.str()).substr(0, 24);
}

} // namespace warpsmith::tool

// The host functions that stand between a launch site and a kernel's variants.
#pragma once

#include "rewriters/emit/edit/edit_source.h"
#include "rewriters/emit/edit/name_pool.h"
#include "rewriters/emit/print/print_launch.h"

namespace warpsmith::rewrite {

/// The parameters of a function that takes a launch's configuration and then a kernel's arguments.
class Signature {
public:
  /// `parameters` are those of `kernel` or of its template.
  Signature(const frontend::KernelSource &kernel, std::vector<frontend::Parameter> parameters, const Naming &naming);

  /// Qualified if a parameter hides it.
  const std::string &kernelName() const { return kernelName_; }
  const LauncherNames &names() const { return names_; }
  const std::vector<frontend::Parameter> &parameters() const { return parameters_; }
  /// The list without its parentheses. Default arguments may be given only once.
  std::string declare(bool withDefaults) const;

  /// The same with the names left out that `body` does not use, which spares the user warnings.
  std::string declareFor(const std::string &body) const;
  /// All the parameters, as the arguments of a call.
  std::string forward() const;
  /// The statement that launches the user's kernel with the parameters.
  std::string launchOriginal(const std::string &templateArguments) const;

  /// The type of the user's kernel and the kernel, as two arguments of a template.
  std::string pointerToOriginal(const std::string &templateArguments) const;

private:
  std::vector<frontend::Parameter> all() const;

  std::string kernelName_;
  std::vector<frontend::Parameter> parameters_;
  LauncherNames names_;
};

/// The text of a kernel's parameter in a struct that has a member for each argument. `record` leads to those.
std::string valueIn(const std::string &record, const Signature &signature, const ir::Var &parameter);

struct Launcher {
  /// Takes its names from `pool`.
  Launcher(const KernelEdit &edit, NamePool &pool, const Naming &naming);

  const frontend::KernelSource &kernel() const { return *edit->kernel; }

  /// Whether it can say why it runs the user's kernel.
  bool explains() const { return !attemptNames.empty() && !kernel().symbol.empty(); }

  const KernelEdit *edit;
  Signature signature;
  std::string name;
  /// One of each for each variant. A kernel's text is empty if an earlier variant's serves it too.
  std::vector<KernelName> kernelNames;
  std::vector<std::string> kernelTexts, attemptNames;
  /// What must hold for any of them to be tried.
  std::vector<Condition> conditions;
  /// Set if a loop may queue its launches: the struct of its arguments, and the function that uses one.
  std::string recordName, useName;
  std::vector<std::string> conditionsToQueue;
};

/// Prints the variants' kernels, and gives those that share a template its name.
void printKernels(std::vector<Launcher> &launchers, Naming naming);

/// That of the launcher for code outside the file, or an empty string if the file has all the launches.
std::string printOuterPrototype(const Launcher &launcher);
std::string printPrototype(const Launcher &launcher);
/// The variants' kernels, the functions that try them, and the launcher.
std::string printDefinitions(const Launcher &launcher, bool hasPrototype, const Naming &naming);

/// For sites in templates: a template `name` with the parameters of the kernel's `pattern`, which launches the
/// original.
std::string printGenericLauncher(const frontend::KernelSource &kernel, const frontend::KernelTemplate &pattern,
                                 const std::string &name, const Naming &naming);
/// Sends the instantiation of that template which belongs to this launcher's kernel to the launcher.
std::string printSpecialization(const Launcher &launcher, const std::string &genericName);

/// The helper behind `configure(launcher, grid, block).run(arguments)`.
struct TwoStepHelper {
  /// Qualified.
  std::string configure;
  std::string run;
  std::string definition;
};
TwoStepHelper makeTwoStepHelper(const Naming &naming);

/// A comment that stays on its line, whatever `text` holds.
std::string comment(std::string text);

/// What goes before a name in `scope` so that it is found from anywhere, as in `::filters::`.
std::string qualifierOf(const std::vector<frontend::Scope> &scope);

} // namespace warpsmith::rewrite

#include "rewriters/emit/print/print_kernel.h"

#include "analysis/ir/walk.h"
#include "rewriters/contraction/round_sums.h"
#include "rewriters/emit/print/helpers.h"
#include "rewriters/emit/print/print_expr.h"
#include "rewriters/emit/print/queue_helpers.h"
#include "rewriters/emit/print/spell_out.h"
#include "support/text.h"

#include "rewriters/emit/print/reuse_names.h"
#include <algorithm>
#include <cmath>
#include <llvm/ADT/StringExtras.h>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

std::string initializer(const Variable &array) {
  std::vector<std::string> values;
  for (const Scalar &value : array.initial) {
    // A static table cannot call the functions that spell infinities elsewhere.
    const double number = value.asDouble();
    if (isFloat(value.type) && std::isinf(number))
      values.emplace_back(number < 0 ? "-__builtin_huge_valf()" : "__builtin_huge_valf()");
    else
      values.push_back(isInteger(value.type) && sizeOf(value.type) < 4 ? concat(value.bits) : literal(value));
  }
  const bool allZero = std::ranges::all_of(array.initial, [](const Scalar &value) { return value.bits == 0; });
  return values.empty() ? "" : allZero ? " = {}" : " = {" + join(values, ", ") + "}";
}

/// Empty if the user's type cannot be named here.
std::string typeNameOf(const Shape *shape, const Naming &naming) {
  if (!shape) return "";
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(shape->spelling, words, ":<>, *");
  if (words.empty() || llvm::any_of(words, [&](llvm::StringRef word) { return naming.macros.contains(word.str()); }))
    return "";
  const bool mayBeHidden = naming.isInNamespace && !shape->members.empty() && !shape->spelling.starts_with("::");
  return (mayBeHidden ? "::" : "") + shape->spelling;
}

const Shape *innermostOf(const Shape *shape) {
  return shape && shape->element ? innermostOf(shape->element.get()) : shape;
}

/// Whether the memory's own type says more than that of its scalars does.
bool keepsShape(const Var &memory, const Naming &naming) {
  const Shape *shape = memory->shape.get(), *element = innermostOf(shape);
  if (!shape) return false;
  if (memory->storage == Storage::Device || memory->storage == Storage::Constant) return true;
  const bool isSpecial = !element->members.empty() || isNarrowFloat(element->scalar);
  if (typeNameOf(element, naming).empty()) return false;
  if (memory->storage == Storage::Buffer) return isSpecial && !shape->element;
  return memory->storage == Storage::Shared && element->isPlain &&
         shape->size == memory->count * sizeOf(memory->type) &&
         (isSpecial ||
          (element->scalar == memory->type && element->isExact && shape->element && shape->element->element));
}

/// Whether its path leads to a member of just its type.
bool isPlainMember(const Var &variable, const Naming &naming) {
  const Shape *member = variable->whole && variable->whole->shape && !variable->path.empty()
                            ? variable->whole->shape->at(variable->path)
                            : nullptr;
  const auto isMacro = [&](llvm::StringRef word) { return naming.macros.contains(word.str()); };
  return member && !isMemory(variable) && member->scalar == variable->type && member->isExact &&
         llvm::none_of(llvm::split(variable->path, '.'), isMacro);
}

class KernelPrinter {
public:
  KernelPrinter(const Kernel &kernel, const KernelStyle &style)
      : kernel_(kernel), style_(style), names_(style.naming.macros, style.naming.isInNamespace), expressions_(names_),
        changed_(changedIn(kernel.body)) {
    names_.reserve(expressions_.helperNamespace = style.naming.helperNamespace);
    forEachNode(kernel.body, [&](const Expr &node) {
      if (node->op == Op::Call) names_.reserve(node->name.substr(0, node->name.find(' ')));
      if (node->variable && showsType(node->variable) && keepsShape(node->variable, style.naming) &&
          expressions_.shaped.insert(node->variable).second)
        names_.reserve(innermostOf(node->variable->shape.get())->spelling);
      if (node->op == Op::Load && !changed_.contains(node->variable)) expressions_.constant.insert(node->variable);
    });
    forEachStmt(kernel.body, [&](const Stmt &stmt) {
      if (isOpaque(stmt)) names_.reserve(stmt.as<Effect>()->name);
      if (const Var declared = declaredBy(stmt); declared && declared->whole && declared->whole->shape)
        names_.reserve(declared->whole->shape->spelling);
    });
  }

  std::string print(const std::string &name) {
    std::vector<std::string> parameters;
    if (style_.takesPlace) parameters = {"uint3 threadIdx", "uint3 blockIdx", "uint3 blockDim", "uint3 gridDim"};
    // An address that is used as a number escapes what the qualifier promises.
    const bool mayRestrict = !reachesAnywhere(kernel_.body);
    std::map<const Whole *, std::string> wholes;
    for (const Var &parameter : kernel_.parameters) {
      if (!style_.standsAlone && travelsInWhole(parameter, style_.naming)) {
        const auto [entry, isNew] = wholes.try_emplace(parameter->whole.get());
        if (isNew)
          parameters.push_back(typeNameOf(parameter->whole->shape.get(), style_.naming) + " " +
                               (entry->second = names_.claim(parameter->whole->name)));
        names_.bind(parameter, entry->second + parameter->path);
        continue;
      }
      if (isMemory(parameter) && parameter->count > 0) {
        // Otherwise nvcc may copy a table to index it.
        parameters.push_back(concat("const __grid_constant__ ", style_.naming.helperNamespace, "::", kValuesOf, "<",
                                    spelling(parameter->type), ", ", parameter->count, "> ",
                                    names_.declare(parameter)));
        continue;
      }
      const bool isRestrict =
          mayRestrict &&
          (parameter->isRestrict || (style_.readOnly.contains(parameter) && !usesAddressOf(parameter, kernel_.body)));
      parameters.push_back(concat(isMemory(parameter) ? pointerType(parameter) : concat(spelling(parameter->type), " "),
                                  isRestrict ? "__restrict__ " : "", names_.declare(parameter)));
    }
    const std::string blocks = kernel_.residentBlocks > 0 ? concat(", ", kernel_.residentBlocks) : "";
    const std::string bounds =
        kernel_.maxThreadsPerBlock > 0 ? concat("__launch_bounds__(", kernel_.maxThreadsPerBlock, blocks, ") ") : "";
    trace(kernel_.location);
    out_ << style_.specifiers << "void " << bounds << name << "(" << join(parameters, ", ") << ") {\n";
    for (const Var &memory : mentionedIn(kernel_.body)) introduce(memory);
    statements(kernel_.body);
    out_ << "}\n";
    return out_.str();
  }

private:
  /// A struct of the user's that is in scope, and the members of it that stand for a variable already.
  struct Group {
    std::string name;
    std::shared_ptr<const Whole> whole;
    std::set<std::string> paths;
  };

  bool showsType(const Var &memory) const { return !style_.standsAlone || style_.standIns.contains(memory); }

  std::string pointerType(const Var &buffer) const {
    return showsType(buffer) ? bufferType(buffer, kernel_, style_.naming)
                             : concat(changed_.contains(buffer) ? "" : "const ", spelling(buffer->type), " *");
  }

  void introduceShaped(const Var &shared, const std::string &alignment) {
    std::string lengths;
    for (const Shape *array = shared->shape.get(); array->element; array = array->element.get())
      lengths += concat("[", array->size / array->element->size, "]");
    line("__shared__ ", alignment, typeNameOf(innermostOf(shared->shape.get()), style_.naming), " ",
         names_.declare(shared), lengths, ";");
  }

  /// The user's own type if it can be had, and otherwise one with the same members. Empty if it has deeper ones.
  std::string groupType(const Shape &shape) const {
    if (const std::string own = shape.isPlain ? typeNameOf(&shape, style_.naming) : ""; !own.empty()) return own;
    std::string members;
    for (const Shape::Member &member : shape.members) {
      if (!member.shape->members.empty() || !member.isPublic || names_.isMacro(member.name)) return "";
      if (member.shape->scalar != Type::Void && !isNarrowFloat(member.shape->scalar))
        members += concat(member.shape->spelling, " ", member.name, "; ");
    }
    return "struct { " + members + "}";
  }

  /// Makes a variable that was a member one again, and declares its struct if need be.
  bool joinGroup(const Var &variable) {
    if (style_.standsAlone || !isPlainMember(variable, style_.naming)) return false;
    const Whole &whole = *variable->whole;
    const std::string type = groupType(*whole.shape);
    auto group = std::ranges::find_if(groups_, [&](const Group &other) {
      return other.whole->name == whole.name && groupType(*other.whole->shape) == type &&
             !other.paths.contains(variable->path);
    });
    if (type.empty()) return false;
    if (group == groups_.end()) {
      group = groups_.insert(group, {names_.claim(whole.name), variable->whole});
      line(type, " ", group->name, ";");
    }
    group->paths.insert(variable->path);
    names_.bind(variable, group->name + variable->path);
    return true;
  }

  void introduce(const Var &memory) {
    const bool overAligned = memory->alignment > sizeOf(memory->type);
    const std::string alignment = overAligned ? concat("__align__(", memory->alignment, ") ") : "";
    const std::string_view type = spelling(memory->type);
    switch (memory->storage) {
    case Storage::Buffer:
      if (overAligned && !expressions_.shaped.contains(memory))
        line(names_.of(memory), " = (", pointerType(memory), ")__builtin_assume_aligned(", names_.of(memory), ", ",
             memory->alignment, ");");
      break;
    case Storage::Shared:
      if (expressions_.shaped.contains(memory)) return introduceShaped(memory, alignment);
      if (memory->count > 0)
        return line("__shared__ ", alignment, type, " ", names_.declare(memory), "[", memory->count, "];");
      // All kernels share the name of the dynamic array, so it has one type.
      line("extern __shared__ __align__(16) unsigned char warpsmith_shared[];");
      return line(type, " *", names_.declare(memory), " = (", type, " *)warpsmith_shared;");
    case Storage::Table:
      return line(style_.tablesAreConstant ? "static __constant__ " : "static const ", alignment, type, " ",
                  names_.declare(memory), "[", memory->count, "]", initializer(*memory), ";");
    case Storage::Device:
    case Storage::Constant:
      return names_.bind(memory, style_.standsAlone ? candidateGlobalName(memory) : memory->source);
    default: break;
    }
  }

  template <typename... Parts>
  void line(const Parts &...parts) {
    out_ << std::string(2 * depth_, ' ') << concat(parts...) << '\n';
  }

  void trace(const Location &where) {
    if (style_.naming.tracesLines && where.line != 0) out_ << lineDirective(where.line, where.file);
  }

  void statements(const Block &block) {
    for (const Stmt &stmt : block) {
      trace(stmt.location.line != 0 ? stmt.location : kernel_.location);
      std::visit([&](const auto &node) { print(node); }, stmt.node);
    }
  }

  void nested(const Block &block) {
    const size_t scope = names_.openScope();
    const size_t groups = groups_.size();
    ++depth_;
    statements(block);
    --depth_;
    groups_.resize(groups);
    names_.closeScope(scope);
  }

  void print(const Declare &declare) {
    const Variable &variable = *declare.variable;
    if (isMemory(declare.variable)) {
      const std::string alignment =
          variable.alignment > sizeOf(variable.type) ? concat("__align__(", variable.alignment, ") ") : "";
      return line(alignment, spelling(variable.type), " ", names_.declare(declare.variable), "[", variable.count, "]",
                  initializer(variable), ";");
    }
    const std::string value = declare.value ? expressions_.printConverted(declare.value) : "0";
    if (joinGroup(declare.variable)) return line(names_.of(declare.variable), " = ", value, ";");
    line(changed_.contains(declare.variable) ? "" : "const ", spelling(variable.type), " ",
         names_.declare(declare.variable), " = ", value, ";");
  }

  void print(const Assign &assign) { line(expressions_.printAssignment(ref(assign.variable), assign.value)); }
  void print(const Store &store) { line(expressions_.printAssignment(store.target, store.value)); }
  void print(const Break & /*unused*/) { line("break;"); }

  void print(const If &first) {
    line("if (", expressions_.print(first.condition), ") {");
    const If *branch = &first;
    nested(branch->then);
    while (branch->otherwise.size() == 1 && branch->otherwise[0].as<If>()) {
      branch = branch->otherwise[0].as<If>();
      line("} else if (", expressions_.print(branch->condition), ") {");
      nested(branch->then);
    }
    if (!branch->otherwise.empty()) {
      line("} else {");
      nested(branch->otherwise);
    }
    line("}");
  }

  void print(const For &loop) {
    if (loop.unrolling != Unrolling::CompilersChoice)
      out_ << "#pragma unroll"
           << (loop.unrolling == Unrolling::Full    ? "\n"
               : loop.unrolling == Unrolling::Never ? " 1\n"
                                                    : " 4\n");
    const size_t scope = names_.openScope();
    const std::string counter = names_.declare(loop.counter);
    const std::string step =
        integerValue(loop.step) == 1 ? "++" + counter : concat(counter, " += ", expressions_.printConverted(loop.step));
    line("for (", spelling(loop.counter->type), " ", counter, " = ", expressions_.printConverted(loop.begin), "; ",
         expressions_.print(binary(Op::Lt, ref(loop.counter), loop.end)), "; ", step, ") {");
    nested(loop.body);
    line("}");
    names_.closeScope(scope);
  }

  void print(const While &loop) {
    line("while (", expressions_.print(loop.condition), ") {");
    nested(loop.body);
    line("}");
  }

  void print(const Effect &effect) {
    if (!effect.code.empty()) {
      std::vector<Expr> operands = effect.arguments;
      if (effect.result) {
        line(spelling(effect.result->type), " ", names_.declare(effect.result), ";");
        operands.push_back(ir::ref(effect.result));
      }
      return line(expressions_.printCode(effect.code, operands));
    }
    std::vector<std::string> arguments;
    if (effect.target) arguments.push_back(expressions_.printAddress(effect.target));
    for (const Expr &argument : effect.arguments) arguments.push_back(expressions_.print(argument));
    const std::string result =
        effect.result ? concat(spelling(effect.result->type), " ", names_.declare(effect.result), " = ") : "";
    line(result, names_.callee(effect.name), "(", join(arguments, ", "), ");");
  }

  void print(const Transfer &transfer) {
    std::string to = expressions_.printAddress(transfer.registers), from = expressions_.printAddress(transfer.memory);
    if (transfer.toMemory) std::swap(to, from);
    line(style_.naming.helperNamespace, "::", helperFor(transfer), "<", transfer.count, ", ", transfer.width,
         transfer.isRepacked ? ", true" : "", ">(", to, ", ", from, ");");
  }

  const Kernel &kernel_;
  const KernelStyle &style_;
  Names names_;
  ExprPrinter expressions_;
  VarSet changed_;
  std::vector<Group> groups_;
  std::ostringstream out_;
  size_t depth_ = 1;
};

} // namespace

std::string bufferType(const Var &buffer, const Kernel &kernel, const Naming &naming) {
  return concat(
      changedIn(kernel.body).contains(buffer) ? "" : "const ",
      keepsShape(buffer, naming) ? typeNameOf(buffer->shape.get(), naming) : std::string(spelling(buffer->type)), " *");
}

bool travelsInWhole(const Var &parameter, const Naming &naming) {
  return isPlainMember(parameter, naming) && !typeNameOf(parameter->whole->shape.get(), naming).empty();
}

std::string printKernelAs(const Kernel &kernel, const std::string &name, const KernelStyle &style) {
  Kernel printed = kernel;
  printed.body = withCallsSpelledOut(kernel.body);
  if (kernel.roundsSums) roundSums(printed.body);
  if (!style.standsAlone) reuseNames(printed);
  return KernelPrinter(printed, style).print(name);
}

} // namespace warpsmith::rewrite

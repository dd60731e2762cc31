#include "testsuite/unit/lift/interpreter.h"

#include "analysis/ir/evaluate.h"

#include <cstring>

namespace warpsmith::test {

using namespace ir;

namespace {

using Bytes = std::vector<char>;

void encode(Scalar value, char *bytes) { std::memcpy(bytes, &value.bits, sizeOf(value.type)); }

Bytes bytesOf(const std::vector<int> &numbers) {
  Bytes bytes(numbers.size() * sizeof(int));
  std::memcpy(bytes.data(), numbers.data(), bytes.size());
  return bytes;
}

Bytes initialBytes(const Variable &array) {
  Bytes bytes(array.count * sizeOf(array.type), '\x5a');
  for (size_t i = 0; i < array.initial.size(); ++i) encode(array.initial[i], &bytes[i * sizeOf(array.type)]);
  return bytes;
}

struct Thread {
  VarMap<Scalar> scalars;
  VarMap<Bytes> memory;

  char *address(const Expr &access) {
    Bytes &bytes = memory.try_emplace(access->variable, initialBytes(*access->variable)).first->second;
    const int64_t offset = value(access->operands[0]).bits * access->unit;
    if (offset < 0 || offset + sizeOf(access->type) > std::ssize(bytes))
      throw Error("out of bounds in " + access->variable->name);
    return &bytes[offset];
  }

  Scalar value(const Expr &expr) {
    const auto result = evaluate(expr, [&](const Expr &leaf) -> std::optional<Scalar> {
      if (leaf->op == Op::Load) return Scalar::ofBytes(leaf->type, address(leaf));
      if (leaf->op != Op::Variable || !scalars.contains(leaf->variable)) return std::nullopt;
      return scalars.at(leaf->variable);
    });
    if (!result) throw Error("an expression has no value");
    return *result;
  }

  void declare(const Declare &stmt) {
    scalars.erase(stmt.variable);
    memory.erase(stmt.variable);
    if (stmt.value) scalars[stmt.variable] = value(stmt.value);
  }

  void count(const For &loop) {
    const Expr counter = ir::ref(loop.counter);
    for (scalars[loop.counter] = value(loop.begin); value(binary(Op::Lt, counter, loop.end)).bits;
         scalars[loop.counter] = value(binary(Op::Add, counter, loop.step)))
      run(loop.body);
  }

  /// False after a Break.
  bool run(const Block &block) {
    for (const Stmt &stmt : block) {
      if (const auto *declaration = stmt.as<Declare>()) declare(*declaration);
      if (const auto *assign = stmt.as<Assign>()) scalars[assign->variable] = value(assign->value);
      if (const auto *store = stmt.as<Store>()) encode(value(store->value), address(store->target));
      if (const auto *loop = stmt.as<For>()) count(*loop);
      if (const auto *loop = stmt.as<While>())
        while (value(loop->condition).bits && run(loop->body)) continue;
      if (const auto *branch = stmt.as<If>())
        if (!run(value(branch->condition).bits ? branch->then : branch->otherwise)) return false;
      if (stmt.as<Break>()) return false;
    }
    return true;
  }
};

} // namespace

void interpret(const Kernel &kernel, const std::vector<int> &in, std::vector<int> &out, int n) {
  Thread thread;
  thread.memory[kernel.parameters.at(0)] = bytesOf(in);
  const Bytes &written = thread.memory[kernel.parameters.at(1)] = bytesOf(out);
  thread.scalars[kernel.parameters.at(2)] = Scalar::ofInteger(Type::I32, n);
  thread.run(kernel.body);
  std::memcpy(out.data(), written.data(), written.size());
}

} // namespace warpsmith::test

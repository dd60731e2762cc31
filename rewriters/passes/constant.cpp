#include "rewriters/passes/constant.h"

#include "rewriters/passes/block_code.h"
#include "rewriters/passes/simplify.h"
#include "support/text.h"

namespace warpsmith::rewrite {

using namespace ir;

/// The file's 64 KiB are also the user's and the other kernels'.
constexpr int64_t kConstantBudget = 2 << 10;

void shareConstantTables(Program &program) {
  const VarSet changed = changedIn(program.body);
  VarMap<Var> tables;
  std::vector<std::string> names;
  editEachBlock(program.body, [&](Block &block) {
    std::erase_if(block, [&](const Stmt &stmt) {
      const Var array = stmt.as<Declare>() ? declaredBy(stmt) : nullptr;
      if (!array || array->storage != Storage::Private || array->initial.empty() || changed.contains(array))
        return false;
      Variable table = *array;
      table.storage = Storage::Table;
      tables[array] = makeVariable(std::move(table));
      names.push_back(array->name);
      return true;
    });
  });
  if (tables.empty()) return program.decline(Rewrite::Constant, "the kernel declares no array of constants");
  rename(program.body, tables);
  program.applied[Rewrite::Constant] = join(names, " ");
  simplify(program);
}

void placeTables(Program &program) {
  const TableHome home = program.schedule.tableHome;
  VarMap<Var> copies;
  int64_t constantBytes = 0;
  for (const Var &table : mentionedIn(program.body)) {
    if (table->storage != Storage::Table) continue;
    program.readsTables = true;
    const int size = sizeOf(table->type);
    constantBytes += table->count * size;
    const Var copy = home == TableHome::Shared && program.isNest()
                         ? allocateShared(program, table->name + "_shared", table->type, table->count)
                         : nullptr;
    if (!copy) continue;
    const Var entry = makeLocal("entry", Type::I32);
    const Stmt fill{Store{load(table->type, copy, ref(entry), size), load(table->type, table, ref(entry), size)}};
    program.prologue.push_back(sharedOut(entry, 0, table->count, {fill}));
    copies[table] = copy;
  }
  if (!copies.empty()) program.prologue.push_back(barrier());
  rename(program.body, copies);
  const bool isConstant = home == TableHome::Constant && constantBytes > 0 && constantBytes <= kConstantBudget;
  if (isConstant || !copies.empty())
    program.applied[Rewrite::Constant] += isConstant ? " in constant memory" : " in shared memory";
  else
    program.schedule.tableHome = TableHome::Global;
}

} // namespace warpsmith::rewrite

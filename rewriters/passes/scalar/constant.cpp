#include "rewriters/passes/scalar/constant.h"

#include "rewriters/core/block_code.h"
#include "rewriters/passes/scalar/simplify.h"
#include "support/text.h"

namespace warpsmith::rewrite {

using namespace ir;

void shareConstantTables(Program &program) {
  const VarSet changed = changedIn(program.nest.body);
  VarMap<Var> tables;
  std::vector<std::string> names;
  editEachBlock(program.nest.body, [&](Block &block) {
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
  if (tables.empty()) return program.log.decline(Rewrite::Constant, "the kernel declares no array of constants");
  rename(program.nest.body, tables);
  program.log.note(Rewrite::Constant, join(names, " "));
  simplify(program);
}

void placeTables(Program &program) {
  const TableHome home = program.schedule.tableHome;
  VarMap<Var> copies;
  int64_t constantBytes = 0;
  for (const Var &table : mentionedIn(program.nest.body)) {
    if (table->storage != Storage::Table) continue;
    program.log.report(Finding::Tables);
    const int size = sizeOf(table->type);
    constantBytes += table->count * size;
    const Var copy = home == TableHome::Shared && program.nest.hasAxes()
                         ? allocateShared(program, table->name + "_shared", table->type, table->count)
                         : nullptr;
    if (!copy) continue;
    const Var entry = makeLocal("entry", Type::I32);
    const Stmt fill{Store{load(table->type, copy, ref(entry), size), load(table->type, table, ref(entry), size)}};
    program.nest.prologue.push_back(sharedOut(entry, 0, table->count, {fill}));
    copies[table] = copy;
  }
  if (!copies.empty()) program.nest.prologue.push_back(barrier());
  rename(program.nest.body, copies);
  const bool isConstant =
      home == TableHome::Constant && constantBytes > 0 && constantBytes <= program.target.constantBudget;
  if (isConstant || !copies.empty())
    program.log.amend(Rewrite::Constant, isConstant ? "in constant memory" : "in shared memory");
  else
    program.schedule.tableHome = TableHome::Global;
}

} // namespace warpsmith::rewrite

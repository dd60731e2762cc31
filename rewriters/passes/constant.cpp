#include "rewriters/passes/constant.h"

#include "rewriters/passes/simplify.h"
#include "support/text.h"

namespace warpsmith::rewrite {

using namespace ir;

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

} // namespace warpsmith::rewrite

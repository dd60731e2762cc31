#include "rewriters/analyses/shared_scan.h"

#include <algorithm>

namespace warpsmith::rewrite {
namespace {

using namespace ir;

/// The combination of the cells of `array` that lie in [begin, end) at the start. With no array, it is zero.
struct CellRun {
  Var array;
  int64_t begin = 0, end = 0;
};

class RunReader {
public:
  explicit RunReader(const BlockTrace &trace) {
    for (const BlockTrace::Value &value : trace.values) {
      const CellRun own{value.cell.array, value.cell.offset, value.cell.offset + sizeOf(value.type)};
      runs.push_back(value.formula ? runOf(value.formula) : own);
    }
  }

  /// By the values' numbers.
  std::vector<std::optional<CellRun>> runs;
  std::optional<Op> op;

private:
  std::optional<CellRun> runOf(const Expr &formula) {
    if (!isInteger(formula->type) || sizeOf(formula->type) < 4) return std::nullopt;
    if (formula->op == Op::Load) return runs[*integerValue(formula->operands[0])];
    if (integerValue(formula) == 0) return CellRun();
    const bool ignoresZero = formula->op == Op::Add || formula->op == Op::Or || formula->op == Op::Xor;
    if (!ignoresZero && formula->op != Op::Min && formula->op != Op::Max && formula->op != Op::And) return std::nullopt;
    if (op.value_or(formula->op) != formula->op) return std::nullopt;
    op = formula->op;
    const std::optional<CellRun> a = runOf(formula->operands[0]), b = runOf(formula->operands[1]);
    if (!a || !b) return std::nullopt;
    if (!a->array || !b->array) return !ignoresZero ? std::nullopt : a->array ? a : b;
    if (a->array != b->array || (a->end != b->begin && b->end != a->begin)) return std::nullopt;
    return CellRun{a->array, std::min(a->begin, b->begin), std::max(a->end, b->end)};
  }
};

std::optional<SharedScan> asScan(const Stretch &stretch) {
  const BlockTrace &trace = stretch.trace();
  const RunReader reader(trace);
  const std::set<SharedCell> results = stretch.results();
  if (results.empty() || !reader.op) return std::nullopt;
  // The last cell says where the row starts.
  const SharedCell &last = *results.rbegin();
  const Type type = trace.values[trace.written.at(last)].type;
  const int size = sizeOf(type);
  const std::optional<CellRun> &whole = reader.runs[trace.written.at(last)];
  if (!whole || !whole->array) return std::nullopt;
  const int64_t terms = (whole->end - whole->begin) / size;
  const bool isExclusive = terms % trace.threads() != 0;
  const int64_t cells = terms + (isExclusive ? 1 : 0);
  SharedScan scan{stretch.length(),
                  {whole->array, whole->begin},
                  {last.array, last.offset - (cells - 1) * size},
                  cells,
                  type,
                  *reader.op,
                  isExclusive};
  if (cells % trace.threads() != 0 || *results.begin() < scan.output) return std::nullopt;
  for (int64_t at = 0; at < cells; ++at) {
    const SharedCell cell{last.array, scan.output.offset + at * size};
    const auto written = trace.written.find(cell);
    const bool isKept = written == trace.written.end();
    const std::optional<CellRun> run =
        isKept ? CellRun{cell.array, cell.offset, cell.offset + size} : reader.runs[written->second];
    const int64_t end = whole->begin + (at + (isExclusive ? 0 : 1)) * size;
    if (!run || (!isKept && trace.values[written->second].type != type)) return std::nullopt;
    if (end == whole->begin ? run->array != nullptr
                            : run->array != whole->array || run->begin != whole->begin || run->end != end)
      return std::nullopt;
  }
  return scan;
}

} // namespace

std::optional<SharedScan> scanIn(Stretch stretch) {
  while (stretch.grow())
    if (std::optional<SharedScan> scan = stretch.leavesScalars() ? std::nullopt : asScan(stretch)) return scan;
  return std::nullopt;
}

} // namespace warpsmith::rewrite

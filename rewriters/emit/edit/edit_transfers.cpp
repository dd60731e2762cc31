#include "rewriters/emit/edit/edit_transfers.h"

#include "rewriters/emit/edit/audit.h"
#include "rewriters/emit/edit/intercept.h"
#include "rewriters/emit/print/helpers.h"
#include "support/text.h"

namespace warpsmith::rewrite {
namespace {

using frontend::HostBuffer;
using frontend::Span;

class TransferEditor {
public:
  TransferEditor(const frontend::SourceFile &source, NamePool &pool, const Naming &naming)
      : source_(source), pool_(pool), naming_(naming) {}

  TransferText result;

  void pin(const HostBuffer &buffer) {
    const Span &span = buffer.allocation;
    switch (buffer.kind) {
    case HostBuffer::Kind::Malloc: result.replacements.push_back({span, helper(kNotedMalloc)}); break;
    case HostBuffer::Kind::Calloc: result.replacements.push_back({span, helper(kNotedCalloc)}); break;
    case HostBuffer::Kind::New:
      wrap(span, kNote, ", " + source_.text.substr(buffer.count.begin, buffer.count.end - buffer.count.begin));
      break;
    case HostBuffer::Kind::Vector:
      insert(span.end, concat(breakAt(span.begin), "const ", helper(kNotedScope), " ",
                              pool_.take("noted_" + buffer.name), "(", buffer.name, ");"));
      break;
    }
    for (const Span &operand : buffer.releases)
      if (released_.insert(operand.begin).second) wrap(operand, kUnpin, "");
    if (buffer.pinAt && pinnedAt_.insert(*buffer.pinAt).second)
      result.replacements.push_back(
          {{*buffer.pinAt, *buffer.pinAt}, concat(helper(kPinNoted), "();", breakAt(*buffer.pinAt))});
    for (const Span &copied : buffer.copied)
      if (pinnedAt_.insert(copied.begin).second) wrap(copied, kPinNoted, "");
  }

  void overlap(const frontend::CopyLoop &loop, TransferEdits::Audit audit) {
    const std::string name = pool_.take("copies"), lineBreak = breakAt(loop.statement.begin);
    std::string type = audit == TransferEdits::Audit::Blocking ? kBlockingCopies : helper(kCopyPipeline);
    if (audit != TransferEdits::Audit::None) type = concat(kAuditedCopies, "<", type, ">");
    insert(loop.statement.begin, concat(type, " ", name, ";", lineBreak));
    for (const Span &callee : loop.copies) result.replacements.push_back({callee, name + ".copy"});
    for (const frontend::Interception &interception : loop.interceptions)
      std::ranges::move(intercept(source_.text, interception, name + ".finish();", name + ".passed"),
                        std::back_inserter(result.replacements));
    insert(loop.statement.end, concat(lineBreak, name, ".finish();"));
  }

private:
  std::string helper(const char *name) {
    result.helpers.insert(name);
    return concat(naming_.helperNamespace, "::", name);
  }

  std::string breakAt(size_t statement) const {
    return naming_.tracesLines ? " " : breakBefore(source_.text, statement);
  }
  void insert(size_t offset, std::string text) { result.replacements.push_back({{offset, offset}, std::move(text)}); }

  void wrap(const Span &span, const char *function, const std::string &more) {
    insert(span.begin, helper(function) + "(");
    insert(span.end, more + ")");
  }

  const frontend::SourceFile &source_;
  NamePool &pool_;
  const Naming &naming_;
  std::set<size_t> released_, pinnedAt_;
};

} // namespace

TransferText editTransfers(const frontend::SourceFile &source, const TransferEdits &edits, NamePool &pool,
                           const Naming &naming) {
  TransferEditor editor(source, pool, naming);
  if (edits.audit != TransferEdits::Audit::Blocking)
    for (const HostBuffer *buffer : edits.pinned) editor.pin(*buffer);
  for (const frontend::CopyLoop *loop : edits.overlapped) editor.overlap(*loop, edits.audit);
  return std::move(editor.result);
}

} // namespace warpsmith::rewrite

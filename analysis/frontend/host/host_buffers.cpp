#include "analysis/frontend/host/host_buffers.h"

#include "analysis/frontend/host/copies.h"
#include "analysis/frontend/host/platform_calls.h"
#include "analysis/frontend/host/pointers.h"

#include <clang/AST/ASTContext.h>
#include <clang/Basic/SourceManager.h>

namespace warpsmith::frontend::host {
namespace {

constexpr int kDeepestCaller = 4;
constexpr const char *kNotEditable = "a macro, a template or a header spells this, so it cannot be edited";

/// Whether a loop repeats the statement and not the allocation.
bool isRepeatedAlone(const Index &index, const Stmt &statement, const Stmt &allocation, int depth = 0) {
  if (llvm::any_of(index.loopsAround(statement), [&](const Stmt *loop) { return !index.contains(*loop, allocation); }))
    return true;
  const FunctionDecl *function = index.functionOf(statement);
  if (depth == kDeepestCaller || !function || function == index.functionOf(allocation)) return false;
  return llvm::any_of(index.calls, [&](const CallExpr *call) {
    return definitionCalled(*call) == function && isRepeatedAlone(index, *call, allocation, depth + 1);
  });
}

bool neitherKeepsNorFrees(llvm::StringRef name) {
  return llvm::is_contained({"cudaMemcpy", "cudaMemcpy2D", "cudaMemcpyToSymbol",
                             "memcpy",     "memmove",      "memset",
                             "memcmp",     "fread",        "fwrite",
                             "read",       "write",        "fscanf",
                             "sscanf",     "fill",         "fill_n",
                             "copy",       "copy_n",       "equal",
                             "generate",   "iota",         "accumulate",
                             "sort"},
                            name);
}

std::optional<Reason> findReleases(const Index &index, const Origin &origin, HostBuffer &buffer) {
  for (const Use &use : usesOf(index, origin)) {
    if (use.kind == Use::Kind::Element) continue;
    const Location where = index.locate(*use.user);
    const auto *call = use.kind == Use::Kind::Argument ? dyn_cast<CallExpr>(use.user) : nullptr;
    const llvm::StringRef callee = call ? libraryCallee(*call) : "";
    if (callee == "free" || (use.kind == Use::Kind::Argument && !call)) {
      const std::optional<Span> operand = index.spanOf(*use.pointer);
      if (!operand) return Reason{kNotEditable, where};
      buffer.helpersAt = std::min(buffer.helpersAt, index.placeBefore(*use.user));
      if (llvm::none_of(buffer.releases, [&](const Span &span) { return span.begin == operand->begin; }))
        buffer.releases.push_back(*operand);
    } else if (callee.ends_with("Async")) {
      return Reason{"this copy would no longer be done with the buffer when it returns", where};
    } else if (!neitherKeepsNorFrees(callee)) {
      return Reason{"the pointer goes where its release cannot be followed", where};
    }
  }
  return std::nullopt;
}

std::optional<Reason> readHeapBuffer(const Index &index, const Origin &origin, HostBuffer &buffer) {
  std::optional<Span> span;
  if (const auto *call = dyn_cast<CallExpr>(origin.allocation)) {
    buffer.kind = libraryCallee(*call) == "malloc" ? HostBuffer::Kind::Malloc : HostBuffer::Kind::Calloc;
    span = index.spanOf(*call->getCallee());
  } else {
    const auto &made = *llvm::cast<clang::CXXNewExpr>(origin.allocation);
    const Expr *count = made.getArraySize().value_or(nullptr);
    if (!count || made.getNumPlacementArgs() > 0 || count->HasSideEffects(index.context))
      return Reason{"this is not a plain new[] whose size can be computed twice", buffer.location};
    buffer.kind = HostBuffer::Kind::New;
    const std::optional<Span> countSpan = index.spanOf(*count);
    buffer.count = countSpan.value_or(Span());
    if (countSpan) span = index.spanOf(made);
  }
  if (!span) return Reason{kNotEditable, buffer.location};
  buffer.allocation = *span;
  return findReleases(index, origin, buffer);
}

bool keepsItsMemory(const Index &index, const clang::DeclRefExpr &vector) {
  const auto *cast = dyn_cast_or_null<clang::ImplicitCastExpr>(index.parentOf(vector));
  if (vector.getType().isConstQualified() || (cast && cast->getType().isConstQualified())) return true;
  const Stmt *user = index.userOf(vector);
  if (const auto *call = dyn_cast_or_null<clang::CXXOperatorCallExpr>(user))
    return call->getOperator() == clang::OO_Subscript;
  if (const VarDecl *range = index.initializedBy(vector)) return range->isImplicit();
  const auto *member = dyn_cast_or_null<clang::MemberExpr>(user);
  return member && member->getMemberDecl()->getIdentifier() &&
         llvm::is_contained({"data", "begin", "end", "at", "front", "back"}, member->getMemberDecl()->getName());
}

std::optional<Reason> readVector(const Index &index, const VarDecl &vector, const Stmt &declaration,
                                 HostBuffer &buffer) {
  buffer.kind = HostBuffer::Kind::Vector;
  const auto *block = dyn_cast_or_null<clang::CompoundStmt>(index.parentOf(declaration));
  const std::optional<Span> span = index.spanOf(declaration);
  if (!span || !block || !vector.hasLocalStorage() || declaration.getEndLoc().isMacroID())
    return Reason{kNotEditable, buffer.location};
  if (hasJumps(*block)) return Reason{"a label or a case stands in the same block", buffer.location};
  buffer.allocation = *span;
  for (const clang::DeclRefExpr *mention : index.mentionsOf(vector))
    if (!keepsItsMemory(index, *mention))
      return Reason{"the vector may move its elements here", index.locate(*mention)};
  for (const CallExpr *call : index.calls)
    if (const llvm::StringRef name = libraryCallee(*call);
        name.starts_with("cudaHostRegister") || (name.starts_with("cudaMemcpy") && name.ends_with("Async")))
      return Reason{"this call may rely on the vector not being pinned", index.locate(*call)};
  return std::nullopt;
}

/// Whether every run of it that comes to its end has made such a call.
bool certainlyStartsCuda(const Node &node) {
  if (node.kind == Node::Kind::Action)
    return isa<CallExpr>(node.source) && startsCuda(*llvm::cast<CallExpr>(node.source));
  if (node.kind == Node::Kind::Call && isa<CallExpr>(node.source) && startsCuda(*llvm::cast<CallExpr>(node.source)))
    return true;
  const bool runsOnlyFirst = node.kind == Node::Kind::Branch || node.repeats;
  for (const Node &part : llvm::ArrayRef(node.parts).take_front(runsOnlyFirst ? 1 : node.parts.size())) {
    if (certainlyStartsCuda(part)) return true;
    if (part.find([](const Node &one) {
          return one.is(Effect::Returns) || one.is(Effect::Breaks) || one.is(Effect::Continues);
        }))
      return false;
  }
  return false;
}

/// The start of the first statement behind the allocation at which CUDA has certainly started, unless a copy comes
/// first.
std::optional<size_t> placeToPin(const Index &index, const Stmt &allocation) {
  const Stmt *statement = &allocation;
  while (isa_and_nonnull<Expr, clang::DeclStmt>(index.parentOf(*statement))) statement = index.parentOf(*statement);
  const auto *block = dyn_cast_or_null<clang::CompoundStmt>(index.parentOf(*statement));
  if (!block || hasJumps(*block)) return std::nullopt;
  bool hasStarted = false, isAllocated = false;
  for (const Stmt *next : block->body()) {
    if (hasStarted && isAllocated) return index.startOf(*next);
    const Node lowered = hasStarted ? Node() : lower(index, *next);
    if (isAllocated && lowered.find([](const Node &node) { return node.is(Effect::Copy); })) break;
    hasStarted |= certainlyStartsCuda(lowered);
    isAllocated |= next == statement;
  }
  return std::nullopt;
}

/// Registering memory starts CUDA, so it waits until the program has done that, or is about to.
std::optional<Reason> findPlaceToPin(const Index &index, const Origin &origin, const Stmt &allocation,
                                     HostBuffer &buffer) {
  for (const CallExpr *call : index.calls)
    if (llvm::is_contained({"fork", "vfork", "daemon"}, libraryCallee(*call)))
      return Reason{"a child process would not get pinned memory", index.locate(*call)};
  if ((buffer.pinAt = placeToPin(index, allocation))) return std::nullopt;
  for (const CallExpr *copy : index.calls) {
    const Expr *pointer = hostSideOf(*copy);
    const std::optional<Span> span = pointer ? index.spanOf(*pointer) : std::nullopt;
    if (!span || !llvm::is_contained(originsOf(index, *pointer).known, origin)) continue;
    buffer.copied.push_back(*span);
    buffer.helpersAt = std::min(buffer.helpersAt, index.placeBefore(*copy));
  }
  return buffer.copied.empty()
             ? std::optional(Reason{"there is no place where CUDA has certainly started", buffer.location})
             : std::nullopt;
}

} // namespace

std::vector<HostBuffer> findHostBuffers(const Index &index) {
  const clang::SourceManager &sources = index.context.getSourceManager();
  std::vector<HostBuffer> buffers;
  std::vector<std::pair<const Stmt *, const VarDecl *>> seen;
  for (const CallExpr *copy : index.calls) {
    const Expr *pointer = hostSideOf(*copy);
    for (const Origin &origin : pointer ? originsOf(index, *pointer).known : std::vector<Origin>()) {
      const bool isVector = origin.kind == Origin::Kind::Vector;
      const Stmt *allocation = isVector ? index.declarationOf(*origin.cell.variable) : origin.allocation;
      // One of a header is no business of this file's.
      if (allocation && !sources.isInMainFile(sources.getExpansionLoc(allocation->getBeginLoc()))) continue;
      const std::pair identity(allocation, isVector ? origin.cell.variable : nullptr);
      if (!allocation || origin.kind == Origin::Kind::Device || llvm::is_contained(seen, identity) ||
          !isRepeatedAlone(index, *copy, *allocation))
        continue;
      seen.push_back(identity);
      HostBuffer buffer{.name = origin.cell.name(),
                        .location = index.locate(*allocation),
                        .helpersAt = index.placeBefore(*allocation)};
      buffer.obstacle = isVector ? readVector(index, *origin.cell.variable, *allocation, buffer)
                                 : readHeapBuffer(index, origin, buffer);
      if (!buffer.obstacle) buffer.obstacle = findPlaceToPin(index, origin, *allocation, buffer);
      buffers.push_back(std::move(buffer));
    }
  }
  return buffers;
}

} // namespace warpsmith::frontend::host

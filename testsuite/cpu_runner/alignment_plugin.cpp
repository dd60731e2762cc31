// A Clang pass plugin that checks the alignment of whole-struct copies. UndefinedBehaviorSanitizer checks scalars and
// members only, and so misses the very access that a GPU faults on: `float4 v = *(float4 *)p`.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

namespace {

void checkBefore(llvm::Instruction &access, llvm::Value *address, llvm::MaybeAlign alignment) {
  if (alignment.valueOrOne() == 1 || llvm::isa<llvm::AllocaInst>(address)) return;
  llvm::IRBuilder<> builder(&access);
  llvm::FunctionCallee check = access.getModule()->getOrInsertFunction("cpuRunnerCheckAlignment", builder.getVoidTy(),
                                                                       builder.getPtrTy(), builder.getInt64Ty());
  builder.CreateCall(check, {address, builder.getInt64(alignment.valueOrOne().value())});
}

struct CheckCopies : llvm::PassInfoMixin<CheckCopies> {
  static bool isRequired() { return true; }

  static llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &) {
    for (llvm::Function &function : module)
      for (llvm::Instruction &instruction : llvm::instructions(function))
        if (auto *copy = llvm::dyn_cast<llvm::MemTransferInst>(&instruction)) {
          checkBefore(*copy, copy->getRawSource(), copy->getSourceAlign());
          checkBefore(*copy, copy->getRawDest(), copy->getDestAlign());
        }
    return llvm::PreservedAnalyses::none();
  }
};

} // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "cpu-runner-alignment", "1", [](llvm::PassBuilder &builder) {
            builder.registerPipelineStartEPCallback(
                [](llvm::ModulePassManager &passes, llvm::OptimizationLevel) { passes.addPass(CheckCopies()); });
          }};
}

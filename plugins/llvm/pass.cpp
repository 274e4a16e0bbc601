// The Clang pass. Clang asks for a function's hooks with attributes, which a later pass turns into
// calls. This one takes them away from every function that is not chosen.
#include "../choices.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <fstream>

using namespace llvm;

namespace
{

const char *const entry_after_inlining = "instrument-function-entry-inlined";
const char *const hook_attributes[] = { "instrument-function-entry", "instrument-function-exit",
					entry_after_inlining, "instrument-function-exit-inlined" };

// Clang hands its -fplugin-arg options to no pass, so they are read where they were written.
std::vector<std::string> command_line()
{
	BumpPtrAllocator memory;
	StringSaver saver(memory);
	SmallVector<const char *, 0> words;
	std::ifstream file("/proc/self/cmdline");
	for (std::string word; std::getline(file, word, '\0');)
		words.push_back(saver.save(word).data());
	cl::ExpandResponseFiles(saver, cl::TokenizeGNUCommandLine, words);
	return { words.begin(), words.end() };
}

// Returns a complaint, or "".
std::string read_options(choices &options)
{
	std::vector<std::string> words = command_line();
	if (words.empty())
		return "cannot read /proc/self/cmdline; is /proc mounted?";
	bool has_hooks = false;
	for (size_t i = 1; i < words.size(); i++) {
		StringRef word = words[i];
		has_hooks |= word.consume_front("-finstrument-function");
		// The driver's spelling, or the one that it gives to a separate compiler process.
		if (!word.consume_front("-fplugin-arg-instrument_attribute-") &&
		    words[i - 1] != "-plugin-arg-instrument_attribute")
			continue;
		auto [key, value] = word.split('=');
		std::string complaint =
			options.add_option(key.str(), word.contains('=') ? value.data() : nullptr);
		if (!complaint.empty())
			return complaint;
	}
	if (!has_hooks)
		errs() << "warning: instrument_attribute: no function gets hooks without "
			  "-finstrument-functions or the flags of everycall config "
			  "--cflags=clang\n";
	return "";
}

std::set<const Value *> annotated_functions(const Module &module)
{
	std::set<const Value *> functions;
	const GlobalVariable *table = module.getNamedGlobal("llvm.global.annotations");
	if (!table)
		return functions;
	for (const Use &row : table->getInitializer()->operands()) {
		const auto *entry = cast<Constant>(row);
		const auto *label = cast<GlobalVariable>(entry->getOperand(1)->stripPointerCasts());
		const auto *text = dyn_cast<ConstantDataArray>(label->getInitializer());
		if (text && text->getAsCString() == "instrument_function")
			functions.insert(entry->getOperand(0)->stripPointerCastsAndAliases());
	}
	return functions;
}

// Without optimisation, newer versions insert the calls before any plugin runs.
std::vector<CallInst *> hook_calls(Function &function)
{
	std::vector<CallInst *> calls;
	for (Instruction &instruction : instructions(function)) {
		auto *call = dyn_cast<CallInst>(&instruction);
		if (!call || !call->arg_size() ||
		    call->getArgOperand(0)->stripPointerCasts() != &function)
			continue;
		StringRef callee = call->getCalledOperand()->getName();
		if (callee == "__cyg_profile_func_enter" || callee == "__cyg_profile_func_exit")
			calls.push_back(call);
	}
	return calls;
}

const char *obstacle_of(Function &function)
{
	auto is_present = [&](const char *name) { return function.hasFnAttribute(name); };
	if (none_of(hook_attributes, is_present) && hook_calls(function).empty())
		return "it has no_instrument_function, or Clang gives it no hooks";
	if (is_present(entry_after_inlining) && function.hasFnAttribute(Attribute::AlwaysInline))
		return "it has always_inline, and only -finstrument-functions hooks inlined calls";
	return nullptr;
}

candidate describe(Function &function, bool annotated)
{
	const DISubprogram *source = function.getSubprogram();
	return { GlobalValue::dropLLVMManglingEscape(function.getName()).str(),
		 source ? source->getFilename().str() : function.getParent()->getSourceFileName(),
		 source ? source->getLine() : 0, annotated, obstacle_of(function) };
}

void remove_hooks(Function &function)
{
	for (const char *name : hook_attributes)
		function.removeFnAttr(name);
	for (CallInst *call : hook_calls(function))
		call->eraseFromParent();
}

// Hooks that come after inlining would be lost with a call that is inlined, or dropped as pure.
void keep_calls(Function &function)
{
	function.addFnAttr(Attribute::NoInline);
	IRBuilder<> builder(&*function.getEntryBlock().getFirstInsertionPt());
	builder.CreateIntrinsic(Intrinsic::sideeffect, {}, {});
}

struct choose_functions : PassInfoMixin<choose_functions> {
	static bool isRequired()
	{
		return true;
	}

	static PreservedAnalyses run(Module &module, ModuleAnalysisManager &)
	{
		choices options;
		std::string complaint = read_options(options);
		if (options.needs_files() && !module.getNamedMetadata("llvm.dbg.cu"))
			complaint = "include-file-list needs -g or -gline-tables-only under Clang";
		if (!complaint.empty()) {
			module.getContext().emitError("instrument_attribute: " + complaint);
			return PreservedAnalyses::all();
		}

		options.print_heading();
		std::set<const Value *> annotated = annotated_functions(module);
		for (Function &function : module) {
			if (function.isDeclaration())
				continue;
			verdict outcome =
				options.decide(describe(function, annotated.count(&function)));
			if (outcome == verdict::no_hooks)
				remove_hooks(function);
			else if (outcome == verdict::chosen &&
				 function.hasFnAttribute(entry_after_inlining))
				keep_calls(function);
		}
		fflush(stdout);
		return PreservedAnalyses::none();
	}
};

void register_pass(PassBuilder &builder)
{
	builder.registerPipelineStartEPCallback(
		[](ModulePassManager &passes, auto...) { passes.addPass(choose_functions()); });
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo()
{
	return { LLVM_PLUGIN_API_VERSION, "instrument_attribute", EVERYCALL_VERSION,
		 register_pass };
}

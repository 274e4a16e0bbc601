// What -fpass-plugin names. A pass crashes any Clang but the major version that it was built for,
// so this file, which uses nothing of LLVM's, finds the pass for the running one.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>

namespace clang
{
// Such as "Debian clang version 14.0.6".
__attribute__((weak)) std::string getClangFullVersion();
} // namespace clang

// The layout of llvm::PassPluginLibraryInfo.
struct pass_plugin {
	uint32_t interface_version;
	const char *name, *version;
	void (*register_passes)(void *builder);
};

[[noreturn]] static void refuse(const std::string &reason)
{
	fprintf(stderr, "error: instrument_attribute: %s\n", reason.c_str());
	exit(1);
}

static std::string clang_major_version()
{
	const std::string before = "clang version ";
	std::string text = clang::getClangFullVersion ? clang::getClangFullVersion() : "";
	size_t start = text.find(before);
	if (start == std::string::npos)
		refuse("only Clang can load this plugin, with -fpass-plugin");
	start += before.size();
	return text.substr(start, text.find('.', start) - start);
}

extern "C" pass_plugin llvmGetPassPluginInfo()
{
	Dl_info own;
	dladdr(reinterpret_cast<void *>(refuse), &own);
	char *real = realpath(own.dli_fname, nullptr);
	std::string path = real ? real : own.dli_fname, major = clang_major_version();
	free(real);
	path.replace(path.rfind('/') + 1, std::string::npos,
		     "instrument_attribute_clang" + major + ".so");

	void *pass = dlopen(path.c_str(), RTLD_NOW);
	void *entry = pass ? dlsym(pass, "llvmGetPassPluginInfo") : nullptr;
	if (!entry)
		refuse("it was not built for Clang " + major + "; install llvm-" + major +
		       "-dev and build everycall again (" + dlerror() + ")");
	return reinterpret_cast<pass_plugin (*)()>(entry)();
}

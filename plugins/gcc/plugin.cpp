// SPDX-License-Identifier: GPL-3.0-or-later
//
// The GCC plugin. One flag on a function's declaration keeps both -finstrument-functions and -pg
// from giving it hooks, and the plugin sets that flag on every function that is not chosen. The
// flag is written to LTO objects, so linking needs no plugin.
#include "../choices.h"

// GCC's headers work only in this order, and after the standard ones.
// clang-format off
#include <gcc-plugin.h>
#include <plugin-version.h>
#include <tree.h>
#include <cgraph.h>
#include <stringpool.h>
#include <attribs.h>
#include <diagnostic-core.h>
#include <langhooks.h>
// clang-format on

int plugin_is_GPL_compatible;

namespace
{

choices options;
std::set<unsigned> decided; // By DECL_UID.
void (*parse_file)();

bool has_attribute(tree function, const char *name)
{
	return lookup_attribute(name, DECL_ATTRIBUTES(function));
}

const char *obstacle_of(const cgraph_node *node)
{
	if (has_attribute(node->decl, "no_instrument_function"))
		return "it has no_instrument_function";
	if (node->thunk || DECL_NO_INSTRUMENT_FUNCTION_ENTRY_EXIT(node->decl))
		return "GCC gives it no hooks";
	if (!flag_instrument_function_entry_exit && has_attribute(node->decl, "always_inline"))
		return "it has always_inline, and only -finstrument-functions hooks inlined calls";
	return nullptr;
}

// A C function keeps its own name, whatever label it has for the assembler.
const char *symbol_of(tree function)
{
	const char *symbol = IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(function));
	symbol += *symbol == '*';
	bool mangled = strncmp(symbol, "_Z", 2) == 0;
	return mangled || !DECL_NAME(function) ? symbol : IDENTIFIER_POINTER(DECL_NAME(function));
}

// The hooks of -pg come last, and would be lost with a call that is inlined, or dropped as pure.
void keep_calls(tree function)
{
	DECL_UNINLINABLE(function) = true;
	for (const char *name : { "noinline", "noclone", "noipa" })
		DECL_ATTRIBUTES(function) =
			tree_cons(get_identifier(name), NULL_TREE, DECL_ATTRIBUTES(function));
}

void decide(const cgraph_node *node)
{
	tree function = node->decl;
	expanded_location source = expand_location(DECL_SOURCE_LOCATION(function));
	verdict outcome = options.decide({ symbol_of(function), source.file ? source.file : "",
					   static_cast<unsigned>(source.line),
					   has_attribute(function, "instrument_function"),
					   obstacle_of(node) });
	if (outcome == verdict::no_hooks)
		DECL_NO_INSTRUMENT_FUNCTION_ENTRY_EXIT(function) = true;
	else if (outcome == verdict::chosen && !flag_instrument_function_entry_exit && profile_flag)
		keep_calls(function);
}

void decide_new_functions(void *, void *)
{
	std::vector<cgraph_node *> nodes;
	cgraph_node *node;
	FOR_EACH_FUNCTION(node) {
		bool has_body = node->definition || DECL_SAVED_TREE(node->decl);
		if (has_body && !node->alias && decided.insert(DECL_UID(node->decl)).second)
			nodes.push_back(node);
	}
	// GCC lists the newest first.
	for (auto next = nodes.rbegin(); next != nodes.rend(); ++next)
		decide(*next);
	fflush(stdout);
}

// No event marks the moment when every template is instantiated and every declaration merged, but
// no hook is inserted yet. That is the end of parsing.
void parse_file_and_decide()
{
	parse_file();
	if (!flag_instrument_function_entry_exit && !profile_flag)
		warning_at(UNKNOWN_LOCATION, 0,
			   "%s: no function gets hooks without %qs or the flags of %qs",
			   "instrument_attribute", "-finstrument-functions",
			   "everycall config --cflags");
	if (seen_error())
		return;
	options.print_heading();
	decide_new_functions(nullptr, nullptr);
}

tree check_attribute(tree *node, tree name, tree, int, bool *drop)
{
	*drop = TREE_CODE(*node) != FUNCTION_DECL;
	if (*drop)
		warning(OPT_Wattributes, "%qE attribute applies only to functions", name);
	return NULL_TREE;
}

void add_attribute(void *, void *)
{
	static attribute_spec attribute;
	attribute.name = "instrument_function";
	attribute.decl_required = true;
	attribute.handler = check_attribute;
	register_attribute(&attribute);
}

} // namespace

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *version)
{
	if (!plugin_default_version_check(version, &gcc_version)) {
		fprintf(stderr,
			"%s was built for GCC %s (%s), and this is another build: %s (%s). Build "
			"everycall with -DEVERYCALL_PLUGIN_GCC= naming this compiler.\n",
			plugin->full_name, gcc_version.basever, gcc_version.datestamp,
			version->basever, version->datestamp);
		return 1;
	}
	for (int i = 0; i < plugin->argc; i++) {
		std::string complaint =
			options.add_option(plugin->argv[i].key, plugin->argv[i].value);
		if (!complaint.empty())
			error_at(UNKNOWN_LOCATION, "%s: %s", plugin->base_name, complaint.c_str());
	}

	static plugin_info about = { EVERYCALL_VERSION,
				     "Gives hooks only to functions chosen by instrument_function, "
				     "include-file-list, include-function-list or "
				     "include-function-pattern." };
	register_callback(plugin->base_name, PLUGIN_INFO, nullptr, &about);
	register_callback(plugin->base_name, PLUGIN_ATTRIBUTES, add_attribute, nullptr);
	bool is_linking = strcmp(lang_hooks.name, "GNU GIMPLE") == 0;
	if (is_linking)
		return 0;
	parse_file = lang_hooks.parse_file;
	lang_hooks.parse_file = parse_file_and_decide;
	// Lowering makes more functions, such as the bodies of OpenMP regions.
	register_callback(plugin->base_name, PLUGIN_ALL_IPA_PASSES_START, decide_new_functions,
			  nullptr);
	return 0;
}

#include "choices.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
#include "base/text.h"
#include "symbols/demangle.h"
}

// libiberty's header would otherwise declare its own.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace
{

std::string adopt(char *text)
{
	std::string copy = text ? text : "";
	free(text);
	return copy;
}

// As its author would say it: with no result type, parameters or ABI tags.
std::string visible_name(const std::string &symbol)
{
	std::string name = adopt(cplus_demangle(symbol.c_str(), DMGL_GNU_V3));
	for (size_t tag; (tag = name.find("[abi:")) != std::string::npos;)
		name.erase(tag, name.find(']', tag) + 1 - tag);
	return name.empty() ? symbol : name;
}

// As in GCC's own lists, "\," is a comma within an item.
void add_items(const char *text, std::vector<std::string> &items)
{
	for (std::string item;; text++) {
		if (text[0] == '\\' && text[1] == ',') {
			item += *++text;
		} else if (*text && *text != ',') {
			item += *text;
		} else if (!item.empty()) {
			items.push_back(item);
			item.clear();
		}
		if (!*text)
			return;
	}
}

} // namespace

std::string choices::add_option(const std::string &key, const char *value)
{
	if (key == "debug") {
		debug = true;
		return value ? "option debug takes no value" : "";
	}
	const char *nearest = "debug";
	for (list *kind : { &files, &names, &patterns }) {
		if (key == kind->option) {
			if (!value || !*value)
				return "option " + key + " needs a value, such as =a,b";
			add_items(value, kind->items);
			return "";
		}
		if (text_distance(key.c_str(), kind->option) < text_distance(key.c_str(), nearest))
			nearest = kind->option;
	}
	return "unknown option " + key + "; did you mean " + nearest + "?";
}

bool choices::needs_files() const
{
	return !files.items.empty();
}

bool choices::is_verbose() const
{
	const char *verbose = getenv("VERBOSE");
	return debug || (verbose && strcmp(verbose, "1") == 0);
}

void choices::print_heading() const
{
	if (is_verbose())
		puts("Plugin: instrument_function attribute");
	if (debug)
		for (const list *kind : { &files, &names, &patterns })
			for (const std::string &item : kind->items)
				printf("  %s: %s\n", kind->option, item.c_str());
}

// Empty if nothing chooses it.
std::string choices::reason_for(const candidate &function, const std::string &name) const
{
	if (function.has_attribute)
		return "it has the attribute";
	for (const std::string &item : files.items)
		if (function.file.find(item) != std::string::npos)
			return "its path contains " + item;
	for (const std::string &item : names.items)
		if (name.find(item) != std::string::npos)
			return "its name contains " + item;
	if (patterns.items.empty())
		return "";
	std::string whole = adopt(demangle(function.symbol.c_str()));
	std::string bare = adopt(demangle_drop_parameters(whole.c_str()));
	for (const std::string &item : patterns.items)
		for (const std::string &form : { name, whole, bare })
			if (text_matches(item.c_str(), form.c_str()))
				return "its name matches " + item;
	return "";
}

bool choices::decide(const candidate &function)
{
	std::string name = visible_name(function.symbol);
	std::string reason = reason_for(function, name);
	bool chosen = !reason.empty() && !function.obstacle;
	if (!(chosen ? is_verbose() : debug))
		return chosen;

	std::string line = std::string(chosen ? "  " : "  NOT ") + "instrumented function: (" +
			   function.file + ":" + std::to_string(function.line) + ") " + name;
	if (debug && !reason.empty())
		line += "\n    " + reason +
			(chosen ? "" : std::string(", but ") + function.obstacle);
	if (printed.insert(line).second)
		puts(line.c_str());
	return chosen;
}

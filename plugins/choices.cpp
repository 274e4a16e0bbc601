#include "choices.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" {
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/pattern.h"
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

// The first of the patterns that matches the function, or "".
std::string find_match(const std::vector<std::string> &patterns, const std::string &symbol,
		       const std::string &name)
{
	std::string whole = patterns.empty() ? "" : adopt(demangle(symbol.c_str()));
	for (const std::string &pattern : patterns)
		if (text_matches(pattern.c_str(), name.c_str()) ||
		    pattern_matches(pattern.c_str(), whole.c_str()))
			return pattern;
	return "";
}

} // namespace

std::string choices::add_option(const std::string &key, const char *value)
{
	if (key == "debug") {
		debug = true;
		return value ? "option debug takes no value" : "";
	}
	const char *nearest = "debug";
	for (list *kind : { &files, &names, &patterns, &exclusions }) {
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
		for (const list *kind : { &files, &names, &patterns, &exclusions })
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
	std::string pattern = find_match(patterns.items, function.symbol, name);
	return pattern.empty() ? "" : "its name matches " + pattern;
}

// Empty if nothing stands in its way.
std::string choices::obstacle_for(const candidate &function, const std::string &name) const
{
	std::string pattern = find_match(exclusions.items, function.symbol, name);
	if (!pattern.empty())
		return "it is excluded by " + pattern;
	return function.obstacle ? function.obstacle : "";
}

bool choices::only_excludes() const
{
	return !exclusions.items.empty() && files.items.empty() && names.items.empty() &&
	       patterns.items.empty();
}

verdict choices::decide(const candidate &function)
{
	std::string name = visible_name(function.symbol);
	std::string reason = reason_for(function, name), obstacle = obstacle_for(function, name);
	bool has_hooks = obstacle.empty() && (!reason.empty() || only_excludes());
	if (has_hooks ? is_verbose() : debug) {
		std::string line = std::string(has_hooks ? "  " : "  NOT ") +
				   "instrumented function: (" + function.file + ":" +
				   std::to_string(function.line) + ") " + name;
		const std::string &explanation = obstacle.empty() ? reason : obstacle;
		if (debug && !explanation.empty())
			line += "\n    " + explanation;
		if (printed.insert(line).second)
			puts(line.c_str());
	}
	return !has_hooks	? verdict::no_hooks
	       : reason.empty() ? verdict::untouched
				: verdict::chosen;
}

// Which functions get hooks, and the report of that. Both compilers' plugins decide here, on
// demangled names, so one option chooses the same functions under either.
#pragma once

#include <set>
#include <string>
#include <vector>

struct candidate {
	std::string symbol, file;
	unsigned line;
	bool has_attribute;
	const char *obstacle; // Why it can have no hooks, or null.
};

enum class verdict {
	no_hooks,
	untouched, // It is compiled as it would be without the plugin.
	chosen,
};

class choices
{
      public:
	// Takes what follows -fplugin-arg-instrument_attribute-. Returns a complaint, or "".
	std::string add_option(const std::string &key, const char *value);
	bool needs_files() const;

	// Both print to standard output, under VERBOSE=1 or the debug option.
	void print_heading() const;
	verdict decide(const candidate &function);

      private:
	struct list {
		const char *option;
		std::vector<std::string> items;
	};
	list files = { "include-file-list", {} };
	list names = { "include-function-list", {} };
	list patterns = { "include-function-pattern", {} };
	list exclusions = { "exclude-function-pattern", {} };
	bool debug = false;
	std::set<std::string> printed; // A constructor's variants share one line.

	bool is_verbose() const;
	bool only_excludes() const;
	std::string reason_for(const candidate &function, const std::string &name) const;
	std::string obstacle_for(const candidate &function, const std::string &name) const;
};

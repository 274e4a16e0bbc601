// Checks web requests against two lists of rules. One of the checks is far slower than it need be.
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

struct Rule {
	std::string prefix, reason;
};

using Rules = std::vector<Rule>;
using Check = std::function<bool(const std::string &)>;

static Rules make_rules(const std::string &folder)
{
	Rules rules;
	for (int i = 0; i < 40; i++)
		rules.push_back(
			{ folder + std::to_string(i) + "/", "listed by the administrator" });
	return rules;
}

static bool is_cached(const Rules &rules, const std::string &path)
{
	for (const auto &rule : rules)
		if (path.compare(0, rule.prefix.size(), rule.prefix) == 0)
			return true;
	return false;
}

static bool is_blocked(const Rules &rules, const std::string &path)
{
	for (auto rule : rules)
		if (path.compare(0, rule.prefix.size(), rule.prefix) == 0)
			return true;
	return false;
}

[[gnu::noinline]] int count_requests(const Check &check)
{
	int count = 0;
	for (int i = 0; i < 10000; i++)
		count += check("/static/images/thumbnails/" + std::to_string(i % 97) + "/a.png");
	return count;
}

[[gnu::noinline]] void report_cache()
{
	Rules rules = make_rules("/static/images/thumbnails/");
	std::printf("%d cached\n",
		    count_requests([&](auto &path) { return is_cached(rules, path); }));
}

[[gnu::noinline]] void report_security()
{
	Rules rules = make_rules("/private/administration/");
	std::printf("%d blocked\n",
		    count_requests([&](auto &path) { return is_blocked(rules, path); }));
}

int main()
{
	report_cache();
	report_security();
}

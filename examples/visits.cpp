// Counts the visits to each page in a made-up log. It allocates far more than it needs to.
#include <cstdio>
#include <map>
#include <string>
#include <string_view>
#include <vector>

[[gnu::noinline]] static std::vector<std::string> make_log()
{
	std::vector<std::string> lines;
	for (int i = 0; i < 20000; i++)
		lines.push_back("2024-05-01T12:00:00Z GET /articles/chapter-" +
				std::to_string(i % 50) + " 200");
	return lines;
}

#ifdef VIEWS
[[gnu::noinline]] static std::string_view page_of(std::string_view line)
{
	size_t start = line.find(' ', line.find(' ') + 1) + 1;
	return line.substr(start, line.find(' ', start) - start);
}
#else
[[gnu::noinline]] static std::string page_of(std::string line)
{
	std::vector<std::string> fields;
	for (size_t start = 0, end = 0; end != line.npos; start = end + 1) {
		end = line.find(' ', start);
		fields.push_back(line.substr(start, end - start));
	}
	return fields[2];
}
#endif

[[gnu::noinline]] static size_t count_pages(const std::vector<std::string> &lines)
{
	std::map<decltype(page_of(lines[0])), int> visits;
	for (const std::string &line : lines)
		visits[page_of(line)]++;
	return visits.size();
}

int main()
{
	std::printf("%zu pages\n", count_pages(make_log()));
}

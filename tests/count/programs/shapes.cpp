// A small program with virtual calls, templates, recursion, inlined headers and an exception.
#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <vector>

namespace shapes
{
struct Shape {
	virtual ~Shape() = default;
	virtual long area() const = 0;
};

template <int Sides> struct Polygon : Shape {
	long size;
	explicit Polygon(long length) : size(length)
	{
	}
	long area() const override
	{
		if (size == 499)
			throw std::range_error("too large");
		return size * size * Sides;
	}
};

__attribute__((noinline)) long fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
} // namespace shapes

int main()
{
	std::vector<std::unique_ptr<shapes::Shape>> all;
	for (long i = 0; i < 500; i++) {
		all.push_back(std::make_unique<shapes::Polygon<3>>(i));
		all.push_back(std::make_unique<shapes::Polygon<4>>(i * 7 % 100));
	}
	std::map<long, int> areas;
	for (const auto &shape : all) {
		try {
			areas[shape->area() % 97]++;
		} catch (const std::range_error &) {
			areas[-1]++;
		}
	}
	std::printf("%zu %ld\n", areas.size(), shapes::fibonacci(15));
}

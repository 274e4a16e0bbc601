// Mangled names: namespaces, templates, virtual calls, a lambda, a constructor
// with an alias, internal linkage and a global initialiser.
static volatile int sink;

namespace geo
{
struct Shape {
	virtual int area() const = 0;
};
struct Square : Shape {
	int side;
	explicit Square(int s);
	int area() const override
	{
		return side * side;
	}
};
struct Strip : Shape {
	int area() const override
	{
		return sink;
	}
};
__attribute__((noinline)) Square::Square(int s) : side(s)
{
}

template <class F> __attribute__((noinline)) int repeat(int n, F body)
{
	int total = 0;
#pragma clang loop unroll(disable)
	for (int i = 0; i < n; i++)
		total += body(i);
	return total;
}
} // namespace geo

namespace
{
__attribute__((noinline)) int hidden(int v)
{
	return v + sink;
}
} // namespace

int initialised = hidden(3);

int main()
{
	geo::Square square(sink + 3);
	geo::Strip strip;
	geo::Shape *volatile shapes[2] = { &square, &strip };
	sink = geo::repeat(40, [&](int i) { return shapes[i % 4 == 0]->area() + hidden(i); });
	return 0;
}

// Tiny functions with awkward names. One is the beginning of its caller's.
namespace shop
{

template <typename Item, int Size> struct Box {
	Item weight() const
	{
		return Size;
	}
};

template <typename Number> Number doubled(Number number)
{
	return 2 * number;
}

} // namespace shop

extern "C" int price(int weight)
{
	return weight + 1;
}

static volatile int total;

void price_all()
{
	for (int i = 0; i < 1000; i++)
		total = price(shop::doubled(shop::Box<int, 2>().weight()));
}

int main()
{
	for (int i = 0; i < 200; i++)
		price_all();
}

// Calls with arguments of several types, for --separate-par.
#include <string>

static volatile long sink;

enum class Mode {
	READ,
	WRITE
};

struct Options {
	Mode mode;
	short depth;
};

struct Store {
	__attribute__((noipa)) void put(double share, const std::string &key, size_t size,
					const Options *options)
	{
		sink = (long)share + key.size() + size + (long)options;
	}
};

Store store;

int main()
{
	const Options writing = { Mode::WRITE, -2 };
	for (int i = 0; i < 30; i++)
		store.put(i / 4.0,
			  i % 3 ? "often" : "a key that is too long to lie inside its string",
			  i % 2 ? 1ul << 32 : i, i < 25 ? &writing : nullptr);
}

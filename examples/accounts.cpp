// Three objects share one method. Split by `this`, the profile shows which of them is the busy one.
#include <cstdio>
#include <numeric>
#include <vector>

struct Account {
	std::vector<long> entries;

	__attribute__((noinline)) long balance() const
	{
		return std::accumulate(entries.begin(), entries.end(), 0L);
	}
};

int main()
{
	static Account accounts[3];
	long sum = 0;
	for (long day = 0; day < 1000; day++) {
		Account &account = accounts[day % 10 ? 0 : 1 + day % 20 / 10];
		account.entries.push_back(day);
		sum += account.balance();
	}
	std::printf("%ld\n", sum);
}

// Usage: containers ROUNDS THREADS. Builds trees and maps, with half of its instructions in the
// allocator. Every round has the same live blocks.
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

struct Tree {
	std::unique_ptr<Tree> left, right;
};

static std::unique_ptr<Tree> grow(int depth)
{
	auto tree = std::make_unique<Tree>();
	if (depth) {
		tree->left = grow(depth - 1);
		tree->right = grow(depth - 1);
	}
	return tree;
}

static size_t count_nodes(const Tree *tree)
{
	return tree ? 1 + count_nodes(tree->left.get()) + count_nodes(tree->right.get()) : 0;
}

static size_t index_names()
{
	std::map<std::string, std::vector<int>> index;
	for (int i = 0; i < 20000; i++)
		index["a name too long to be stored in place: " + std::to_string(i * 7919 % 4001)]
			.push_back(i);
	return index.size();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	std::vector<size_t> sums(std::atoi(argv[2]));
	auto work = [&](size_t thread) {
		for (int round = 0; round < std::atoi(argv[1]); round++)
			sums[thread] += count_nodes(grow(15).get()) + index_names();
	};
	std::vector<std::thread> others;
	for (size_t thread = 1; thread < sums.size(); thread++)
		others.emplace_back(work, thread);
	work(0);
	for (auto &thread : others)
		thread.join();
	std::printf("%zu\n", sums.back());
}

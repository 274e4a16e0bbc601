// A frame loop with a helper thread, for the viewer and the exports. Frame 40 stalls.
#include <everycall.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <pthread.h>
#include <string>
#include <thread>
#include <unistd.h>
#include <vector>

#define SEPARATE __attribute__((noinline))

static volatile long sink;

SEPARATE static void markup() __asm__("\"<img src=x onerror=alert(1)>\"");
static void markup()
{
	for (int i = 0; i < 9000; i++)
		sink = i; // </script><img src=x onerror=alert(2)>
}

namespace game
{

struct Body {
	double position, speed;
};

template <class Key, class Value> struct Cache {
	std::map<Key, Value> entries;

	SEPARATE Value &find(const Key &key)
	{
		return entries[key];
	}
};

SEPARATE void integrate(std::vector<Body> &bodies, int steps)
{
	while (steps--)
		for (Body &body : bodies)
			body.position += body.speed;
}

SEPARATE void sort_by_depth(std::vector<Body> bodies)
{
	std::sort(bodies.begin(), bodies.end(),
		  [](const Body &a, const Body &b) { return a.position < b.position; });
	sink = bodies[0].position;
}

SEPARATE void load_texture(Cache<std::string, std::vector<char>> &cache, int frame)
{
	cache.find("textures/level/" + std::to_string(frame % 24)).resize(4096);
	if (frame == 40)
		usleep(30000);
}

SEPARATE void draw_frame(std::vector<Body> &bodies, int frame, int steps)
{
	static Cache<std::string, std::vector<char>> textures;
	integrate(bodies, steps + frame % 3 * 20);
	load_texture(textures, frame);
	sort_by_depth(bodies);
	markup();
}

SEPARATE void mix_audio()
{
	for (int i = 0; i < 50000; i++)
		sink = sink + i;
}

SEPARATE void quit()
{
	exit(0);
}

} // namespace game

int main(int count, char **words)
{
	std::thread audio([] {
		pthread_setname_np(pthread_self(), "audio");
		for (int i = 0; i < 50; i++) {
			game::mix_audio();
			usleep(500);
		}
	});
	std::vector<game::Body> bodies;
	for (int i = 0; i < 1000; i++)
		bodies.push_back({ 0, i * 7919 % 1000 - 500.0 });
	for (int frame = 0; frame < 100; frame++) {
		if (frame == 50)
			everycall_mark("level \"two\"");
		game::draw_frame(bodies, frame, count > 1 ? atoi(words[1]) : 10);
	}
	audio.join();
	game::quit();
}

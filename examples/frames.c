// A frame loop with a rare stutter: now and then, an entity needs a texture that is not in memory.
//
//   gcc -O2 -g $(everycall config --cflags) frames.c $(everycall config --libs) -o frames
//   everycall trace --mute-hot --flight=4M --trigger=draw_frame@20ms ./frames
//   everycall report --slowest=draw_frame
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// As they would be in files of their own.
#define SEPARATE __attribute__((noinline))

enum {
	ENTITIES = 2000,
	TEXTURE_SIZE = 1 << 22,
	FRAMES_IN_A_LEVEL = 1500,
};

static struct entity {
	float position, speed;
	int texture;
} entities[ENTITIES];

static int loaded_texture;
static unsigned pixels;

SEPARATE void move(struct entity *entity)
{
	entity->position += entity->speed;
}

SEPARATE void read_file(void)
{
	usleep(22000); // A slow disk.
}

SEPARATE void decode_image(void)
{
	for (int i = 0; i < TEXTURE_SIZE; i++)
		pixels = pixels * 31 + (pixels >> 7) + i;
}

SEPARATE void load_texture(int texture)
{
	read_file();
	decode_image();
	loaded_texture = texture;
}

SEPARATE void draw(const struct entity *entity)
{
	if (entity->texture > loaded_texture)
		load_texture(entity->texture);
	pixels += (unsigned)entity->position;
}

SEPARATE void update_world(int frame)
{
	entities[frame % ENTITIES].texture = frame / FRAMES_IN_A_LEVEL;
	for (int i = 0; i < ENTITIES; i++)
		move(&entities[i]);
}

SEPARATE void draw_world(void)
{
	for (int i = 0; i < ENTITIES; i++)
		draw(&entities[i]);
}

SEPARATE void draw_frame(int frame)
{
	update_world(frame);
	draw_world();
}

int main(int argc, char **argv)
{
	int frames = argc > 1 ? atoi(argv[1]) : 2000;
	for (int frame = 0; frame < frames; frame++)
		draw_frame(frame);
	printf("%d frames\n", frames);
	return 0;
}

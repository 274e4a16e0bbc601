#include "count/read_ahead.h"

#include "count/arguments.h"
#include "count/sink.h"

#include <sys/mman.h>
#include <unistd.h>

// A little less than making a profile takes.
#define BYTES_PER_EDGE 32
#define BYTES_PER_ARC 128

// The allocator keeps this much for a thread: see memory_keep_freed().
#define BLOCK_SIZE (4 << 20)
#define MOST_BLOCKS 14

// The program can write to the tables, so the object may be none.
static struct image *image_of(const struct client *client, uint32_t object)
{
	return object < client->images.count ? client->images.items[object] : NULL;
}

// Returns false if another thread is at work on the image.
static bool prepare_line(const struct client *client, struct count_sink *sink,
			 struct fragment fragment)
{
	struct image *image = image_of(client, fragment.object);
	if (!image)
		return true;
	uint64_t address =
		session_link_address(client->shared.session, fragment.object, fragment.address);
	return sink ? sink_prepare(sink, image, address) : image_prepare_line(image, address);
}

static void prepare_name(const struct client *client, struct scope scope)
{
	struct image *image = image_of(client, scope.object);
	if (!image || scope_is_hidden(&scope))
		return;
	const struct piece *piece = functions_find(
		image_functions(image),
		session_link_address(client->shared.session, scope.object, scope.address));
	if (piece && piece->name)
		image_demangled_name(image, piece);
}

// Memory that has been used and freed needs no page faults the next time.
static void prepare_memory(struct read_ahead *done, const struct session *session)
{
	size_t size = (size_t)session->count.edges * BYTES_PER_EDGE +
		      (size_t)session->count.arcs * BYTES_PER_ARC;
	size_t wanted = MIN(size / BLOCK_SIZE, MOST_BLOCKS), count = 0;
	if (wanted <= done->memory_blocks)
		return;
	char *blocks[MOST_BLOCKS];
	for (; count < wanted && session->mailbox.request == REQUEST_NONE; count++) {
		char *block = blocks[count] = reallocate(NULL, BLOCK_SIZE, 1);
		madvise(block - (uintptr_t)block % getpagesize(), BLOCK_SIZE, MADV_POPULATE_WRITE);
	}
	done->memory_blocks = count;
	while (count)
		free(blocks[--count]);
}

void read_ahead(struct read_ahead *done, const struct client *client,
		const struct count_config *config)
{
	const struct session *session = client->shared.session;
	const _Atomic uint32_t *request = &session->mailbox.request;
	uint32_t fragments = session->count.fragments, scopes = session->count.scopes;
	while (*request == REQUEST_NONE && arguments_check_next())
		continue;
	while (done->fragments < MIN(fragments, MAX_FRAGMENTS) && *request == REQUEST_NONE &&
	       prepare_line(client, config->sink, session->fragments[done->fragments]))
		done->fragments++;
	while (config->demangle && !config->sink && done->scopes < MIN(scopes, MAX_SCOPES) &&
	       *request == REQUEST_NONE)
		prepare_name(client, session->scopes[done->scopes++]);
	prepare_memory(done, session);
}

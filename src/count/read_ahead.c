#include "count/read_ahead.h"

#include "count/sink.h"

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

void read_ahead(struct read_ahead *done, const struct client *client,
		const struct count_config *config)
{
	const struct session *session = client->shared.session;
	const _Atomic uint32_t *request = &session->mailbox.request;
	uint32_t fragments = session->count.fragments, scopes = session->count.scopes;
	while (done->fragments < MIN(fragments, MAX_FRAGMENTS) && *request == REQUEST_NONE &&
	       prepare_line(client, config->sink, session->fragments[done->fragments]))
		done->fragments++;
	while (config->demangle && !config->sink && done->scopes < MIN(scopes, MAX_SCOPES) &&
	       *request == REQUEST_NONE)
		prepare_name(client, session->scopes[done->scopes++]);
}

#include "server/http.h"

#include "base/text.h"
#include "server/assets.h"
#include "server/routes.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/random.h>

#define CONNECTION_MEMORY (256 << 10)
#define IDLE_SECONDS 120

static const char *const headers[][2] = {
	{ "Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; "
				     "connect-src 'self'; img-src data:; base-uri 'none'; "
				     "form-action 'none'; frame-ancestors 'none'" },
	{ "X-Content-Type-Options", "nosniff" },
	{ "Referrer-Policy", "no-referrer" },
	{ "Cross-Origin-Resource-Policy", "same-origin" },
	{ "Cache-Control", "no-store" },
};

static enum MHD_Result reply(struct MHD_Connection *connection, unsigned status, const char *type,
			     const char *body)
{
	struct MHD_Response *response =
		MHD_create_response_from_buffer(strlen(body), (char *)body, MHD_RESPMEM_MUST_COPY);
	if (!response)
		return MHD_NO;
	CLEANUP(free_memory) char *full_type = format_text("%s; charset=utf-8", type);
	MHD_add_response_header(response, "Content-Type", full_type);
	for (size_t i = 0; i < COUNT_OF(headers); i++)
		MHD_add_response_header(response, headers[i][0], headers[i][1]);
	enum MHD_Result result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status,
			      const char *reason)
{
	return reply(connection, status, "text/plain", reason);
}

static bool is_loopback(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
	for (size_t i = 0; host && i < COUNT_OF(names); i++) {
		const char *rest = text_after(host, names[i]);
		if (rest && (!*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")])))
			return true;
	}
	return false;
}

// What follows "/TOKEN/", or NULL. The time taken does not tell how much of a guess was right.
static const char *after_token(const struct http_server *server, const char *path)
{
	if (strlen(path) < TOKEN_LENGTH + 2)
		return NULL;
	unsigned differences = (path[0] ^ '/') | (path[TOKEN_LENGTH + 1] ^ '/');
	for (size_t i = 0; i < TOKEN_LENGTH; i++)
		differences |= path[i + 1] ^ server->token[i];
	return differences ? NULL : path + TOKEN_LENGTH + 2;
}

static const char *find_parameter(void *connection, const char *name)
{
	return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static enum MHD_Result serve_answer(struct viewer *viewer, struct MHD_Connection *connection,
				    const char *topic)
{
	CLEANUP(free_memory) char *json = NULL;
	struct error *error = route_request(viewer, topic, find_parameter, connection, &json);
	enum MHD_Result result = error ? refuse(connection, MHD_HTTP_BAD_REQUEST, error_text(error))
				       : reply(connection, MHD_HTTP_OK, "application/json", json);
	error_free(error);
	return result;
}

static enum MHD_Result serve_asset(struct MHD_Connection *connection, const char *name)
{
	const char *text = asset_text(name);
	if (!text)
		return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page.");
	const char *type = text_ends_with(name, ".js")	  ? "text/javascript"
			   : text_ends_with(name, ".css") ? "text/css"
							  : "text/html";
	return reply(connection, MHD_HTTP_OK, type, text);
}

static enum MHD_Result serve(void *context, struct MHD_Connection *connection, const char *path,
			     const char *method, const char *version, const char *upload,
			     size_t *upload_size, void **request_state)
{
	(void)version, (void)upload, (void)upload_size;
	struct http_server *server = context;
	const char *name = after_token(server, path);
	if (!is_loopback(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "The host must be 127.0.0.1 or localhost.");
	if (!name)
		return refuse(connection, MHD_HTTP_FORBIDDEN,
			      "Open the whole address that everycall view printed.");
	if (!text_matches_any("GET,HEAD", method))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "The viewer only reads.");
	// A reply to the first call, which brings the headers, would close the connection.
	if (!*request_state) {
		*request_state = server;
		return MHD_YES;
	}
	const char *topic = text_after(name, "api/");
	return topic ? serve_answer(server->viewer, connection, topic)
		     : serve_asset(connection, *name ? name : "index.html");
}

static struct error *make_token(char *token)
{
	unsigned char bytes[TOKEN_LENGTH / 2];
	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return error_from_errno("cannot make a random token");
	for (size_t i = 0; i < sizeof(bytes); i++)
		snprintf(token + 2 * i, 3, "%02x", bytes[i]);
	return NULL;
}

struct error *http_start(struct viewer *viewer, uint16_t port, struct http_server *out)
{
	*out = (struct http_server){ .viewer = viewer };
	struct error *error = make_token(out->token);
	if (error)
		return error;
	// Listening here, and not in the library, keeps the reason of a failure.
	struct sockaddr_in address = { AF_INET, htons(port), { htonl(INADDR_LOOPBACK) } };
	socklen_t size = sizeof(address);
	CLEANUP(close_fd) int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) != 0 ||
	    bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, SOMAXCONN) != 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) != 0)
		return error_from_errno("cannot listen on 127.0.0.1:%u", port);
	out->port = ntohs(address.sin_port);
	out->daemon = MHD_start_daemon(
		MHD_USE_AUTO_INTERNAL_THREAD, 0, NULL, NULL, serve, out, MHD_OPTION_LISTEN_SOCKET,
		fd, MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_MEMORY,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
	fd = -1; // The library closes it.
	return out->daemon ? NULL : error_new("cannot start the server");
}

void http_stop(struct http_server *server)
{
	MHD_stop_daemon(server->daemon);
}

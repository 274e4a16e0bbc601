#include "launch/control.h"

#include "base/memory.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static socklen_t address_of(int pid, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
			      CONTROL_SOCKET_PREFIX "%d", pid);
	return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

// An abstract socket has no permissions, so each side asks who the other is.
static bool peer_is(int connection, bool root_too)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);
	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == geteuid() || (root_too && peer.uid == 0));
}

int control_listen(int pid)
{
	struct sockaddr_un address;
	socklen_t size = address_of(pid, &address);
	int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 16) == 0)
		return listener;
	close_fd(&listener);
	return -1;
}

bool control_accept(int listener, struct control_message *out)
{
	static const struct timeval patience = { .tv_sec = 1 };
	char bytes[CONTROL_TEXT_SIZE] = "";
	out->connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	if (out->connection < 0)
		return false;
	setsockopt(out->connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	if (!peer_is(out->connection, true) ||
	    recv(out->connection, bytes, sizeof(bytes) - 1, 0) < 1) {
		control_answer(out, false, "it belongs to another user");
		return false;
	}
	out->action = bytes[0];
	snprintf(out->text, sizeof(out->text), "%s", bytes + 1);
	return true;
}

void control_answer(struct control_message *message, bool done, const char *text)
{
	CLEANUP(free_memory)
	char *bytes = format_text("%c%.*s", done ? '+' : '-', CONTROL_TEXT_SIZE - 2, text);
	send(message->connection, bytes, strlen(bytes), MSG_NOSIGNAL | MSG_DONTWAIT);
	close(message->connection);
	message->connection = -1;
}

struct error *control_ask(int pid, enum control_action action, const char *text, char **answer)
{
	struct sockaddr_un address;
	socklen_t size = address_of(pid, &address);
	CLEANUP(close_fd) int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	if (connect(connection, (struct sockaddr *)&address, size) != 0)
		return error_new("process %d is not running under everycall count or trace", pid);
	if (geteuid() != 0 && !peer_is(connection, false))
		return error_new("process %d: it belongs to another user", pid);

	char bytes[CONTROL_TEXT_SIZE];
	int length = snprintf(bytes, sizeof(bytes), "%c%s", action, text);
	if (length >= CONTROL_TEXT_SIZE)
		return error_new("the text is longer than %d bytes", CONTROL_TEXT_SIZE - 2);
	ssize_t received = send(connection, bytes, length, MSG_NOSIGNAL) < 0
				   ? -1
				   : recv(connection, bytes, sizeof(bytes) - 1, 0);
	if (received < 1)
		return error_new("process %d ended or called exec before it answered", pid);
	bytes[received] = 0;
	if (bytes[0] != '+')
		return error_new("process %d: %s", pid, bytes + 1);
	*answer = format_text("%s", bytes + 1);
	return NULL;
}

static int by_pid(const void *left, const void *right)
{
	const struct steered_process *a = left, *b = right;
	return ORDER(a->pid, b->pid);
}

// An open connection is listed under the same name as its listener.
static steered_list list_sockets(void)
{
	static const char prefix[] = " @" CONTROL_SOCKET_PREFIX;
	steered_list processes = { 0 };
	FILE *sockets = fopen("/proc/net/unix", "re");
	for (char line[512]; sockets && fgets(line, sizeof(line), sockets);) {
		const char *name = strstr(line, prefix);
		if (name)
			ARRAY_ADD(processes, { (int)strtol(name + strlen(prefix), NULL, 10) });
	}
	if (sockets)
		fclose(sockets);
	ARRAY_SORT(processes, by_pid);
	return processes;
}

steered_list control_find_all(void)
{
	steered_list processes = list_sockets();
	// Another user's process does not answer.
	ARRAY_FOR_EACH(process, processes)
		if (process == processes.items || process->pid != process[-1].pid)
			error_free(control_ask(process->pid, CONTROL_STATUS, "", &process->status));
	ARRAY_KEEP(process, processes, process->status);
	return processes;
}

void control_free_list(steered_list *processes)
{
	ARRAY_FOR_EACH(process, *processes)
		free(process->status);
	free(processes->items);
}

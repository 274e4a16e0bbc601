#include "count/steering.h"

#include "base/text.h"
#include "count/process_files.h"
#include "count/run.h"

#include <signal.h>
#include <string.h>

// About ten seconds.
#define MOST_POLLS 1000

static void answer_status(struct control_message *message, const struct client *client)
{
	const struct session *session = client->shared.session;
	CLEANUP(free_memory) char *command = process_command_line(client->process);
	CLEANUP(free_memory) char *line = text_printable(command);
	unsigned threads = 0;
	for (uint32_t i = 0; i < shared_session_slot_count(&client->shared); i++)
		threads += shared_session_slot(&client->shared, i)->thread_number != 0;
	CLEANUP(free_memory)
	char *text = format_text("PID %d: %.2000s\ninstrumentation: %s\nthreads: %u\n"
				 "parts written: %u\n" CONTROL_FIRST_PID "%d\n",
				 client->process->host_pid, line,
				 session->is_instrumented ? "on" : "off", threads,
				 process_files_of(client->process)->parts, run_first_pid());
	control_answer(message, true, text);
}

static void begin(struct steering *steering, const struct client *client)
{
	struct session *session = client->shared.session;
	struct control_message *message = &steering->message;
	if (message->action == CONTROL_STATUS) {
		answer_status(message, client);
		return;
	}
	memcpy(session->control_text, message->text, sizeof(session->control_text));
	session->control = (unsigned char)message->action;
	steering->polls_left = MOST_POLLS;
	sigqueue(client->process->host_pid, KICK_SIGNAL,
		 (union sigval){ .sival_ptr = (void *)KICK_VALUE });
}

void steering_poll(struct steering *steering, const struct client *client)
{
	struct session *session = client->shared.session;
	struct control_message *message = &steering->message;
	if (message->connection >= 0) {
		uint32_t untaken = (unsigned char)message->action;
		if (session->control == CONTROL_NONE)
			control_answer(message, true, "");
		else if (!steering->polls_left-- &&
			 atomic_compare_exchange_strong(&session->control, &untaken, CONTROL_NONE))
			control_answer(message, false, "it does not answer; is it stopped?");
		return;
	}
	// The engine handles signals by the time that it has translated something.
	if (steering->listener < 0 && !client->has_parents_ids && client->process->host_pid &&
	    session->count.fragments)
		steering->listener = control_listen(client->process->host_pid);
	if (steering->listener >= 0 && control_accept(steering->listener, message))
		begin(steering, client);
}

void steering_stop(struct steering *steering)
{
	close_fd(&steering->listener);
	close_fd(&steering->message.connection);
	*steering = (struct steering)STEERING_INITIAL;
}

// `everycall control`: a socket through which a program's own user steers its run.
//
// Each session listens on an abstract Unix socket that is named after its process. A message is one
// letter of enum control_action and a text; the answer starts with '+' or '-', and is for the user.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "channel/session.h"

#include <stdbool.h>

#define CONTROL_SOCKET_PREFIX "everycall/"
#define CONTROL_TEXT_SIZE 4096

// In the status of a process under `count`, the id of its run's first process follows this.
#define CONTROL_FIRST_PID "first process: "

struct control_message {
	int connection;
	char action;
	char text[CONTROL_TEXT_SIZE];
};

// For the collector. Listening returns -1 if another session has the name; none of these blocks
// long.
int control_listen(int pid);
bool control_accept(int listener, struct control_message *out);
void control_answer(struct control_message *message, bool done, const char *text);

// For the command. The answer is new text.
struct error *control_ask(int pid, enum control_action action, const char *text, char **answer);

struct steered_process {
	int pid;
	char *status; // Its first line is "PID 1234: COMMAND".
};

typedef ARRAY_OF(struct steered_process) steered_list;

// The processes that this user can steer, by their ids.
steered_list control_find_all(void);
void control_free_list(steered_list *processes);

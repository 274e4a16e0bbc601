// `everycall control`: a socket through which a program's own user steers its run.
//
// Each session listens on an abstract Unix socket that is named after its process. A message is one
// letter of enum control_action and a text; the answer starts with '+' or '-', and is for the user.
#pragma once

#include "base/error.h"
#include "channel/session.h"

#include <stdbool.h>

#define CONTROL_SOCKET_PREFIX "everycall/"
#define CONTROL_TEXT_SIZE 4096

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

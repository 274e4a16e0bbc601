// A small interpreter with tagged values: the kind of branch-heavy program that gains from PGO.
//
//     lisp SCRIPT [NUMBER]     runs the script's function `main` on the number, and prints the
//     result
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_PARTS 12
#define MOST_LOCALS 12
#define MOST_FUNCTIONS 64
#define NAME_SIZE 32

enum type {
	INTEGER,
	REAL,
	VECTOR
};

struct value {
	enum type type;
	union {
		long integer;
		double real;
		struct vector *vector;
	};
};

struct vector {
	long size;
	struct value items[];
};

struct node;
typedef struct value evaluator(const struct node *node, struct value *locals);

struct node {
	evaluator *evaluate;
	struct value constant;
	int slot;
	const struct function *callee;
	int part_count;
	struct node *parts[MOST_PARTS];
};

struct function {
	char name[NAME_SIZE], locals[MOST_LOCALS][NAME_SIZE];
	int parameter_count, local_count;
	struct node *body;
};

static struct function functions[MOST_FUNCTIONS];
static int function_count;

static _Noreturn void fail(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(1);
}

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);
	if (!memory)
		fail("out of memory");
	return memory;
}

static struct value integer(long number)
{
	return (struct value){ INTEGER, .integer = number };
}

static struct value real(double number)
{
	return (struct value){ REAL, .real = number };
}

static double as_real(struct value value)
{
	if (value.type == VECTOR)
		fail("a vector is not a number");
	return value.type == REAL ? value.real : (double)value.integer;
}

static long as_integer(struct value value)
{
	return value.type == INTEGER ? value.integer : (long)as_real(value);
}

static int is_true(struct value value)
{
	return value.type == VECTOR ? value.vector->size > 0 : as_real(value) != 0;
}

static struct value part(const struct node *node, int index, struct value *locals)
{
	if (index >= node->part_count)
		fail("an operand is missing");
	return node->parts[index]->evaluate(node->parts[index], locals);
}

static struct value arithmetic(char operation, const struct node *node, struct value *locals)
{
	struct value left = part(node, 0, locals), right = part(node, 1, locals);
	if (left.type == REAL || right.type == REAL) {
		double a = as_real(left), b = as_real(right);
		switch (operation) {
		case '+':
			return real(a + b);
		case '-':
			return real(a - b);
		case '*':
			return real(a * b);
		case '/':
			return real(a / b);
		case '<':
			return integer(a < b);
		case '=':
			return integer(a == b);
		}
	}
	long a = as_integer(left), b = as_integer(right), result;
	switch (operation) {
	case '+':
		return __builtin_add_overflow(a, b, &result) ? real((double)a + b)
							     : integer(result);
	case '-':
		return __builtin_sub_overflow(a, b, &result) ? real((double)a - b)
							     : integer(result);
	case '*':
		return __builtin_mul_overflow(a, b, &result) ? real((double)a * b)
							     : integer(result);
	case '<':
		return integer(a < b);
	case '=':
		return integer(a == b);
	case '&':
		return integer(a & b);
	}
	if (b <= 0)
		fail("cannot divide by %ld", b);
	return integer(operation == '/' ? a / b : a % b);
}

#define ARITHMETIC(name, operation)                                             \
	static struct value name(const struct node *node, struct value *locals) \
	{                                                                       \
		return arithmetic(operation, node, locals);                     \
	}

ARITHMETIC(add, '+')
ARITHMETIC(subtract, '-')
ARITHMETIC(multiply, '*')
ARITHMETIC(divide, '/')
ARITHMETIC(modulo, '%')
ARITHMETIC(mask, '&')
ARITHMETIC(less, '<')
ARITHMETIC(equal, '=')

static struct value constant(const struct node *node, struct value *locals)
{
	(void)locals;
	return node->constant;
}

static struct value variable(const struct node *node, struct value *locals)
{
	return locals[node->slot];
}

static struct value assign(const struct node *node, struct value *locals)
{
	struct value value = part(node, 1, locals);
	if (node->parts[0]->evaluate != variable)
		fail("only a variable can be set");
	return locals[node->parts[0]->slot] = value;
}

static struct value sequence(const struct node *node, struct value *locals)
{
	struct value last = integer(0);
	for (int i = 0; i < node->part_count; i++)
		last = part(node, i, locals);
	return last;
}

static struct value choose(const struct node *node, struct value *locals)
{
	if (is_true(part(node, 0, locals)))
		return part(node, 1, locals);
	return node->part_count > 2 ? part(node, 2, locals) : integer(0);
}

static struct value repeat(const struct node *node, struct value *locals)
{
	while (is_true(part(node, 0, locals)))
		for (int i = 1; i < node->part_count; i++)
			part(node, i, locals);
	return integer(0);
}

// Vectors last until the script ends.
static struct value new_vector(const struct node *node, struct value *locals)
{
	long size = as_integer(part(node, 0, locals));
	if (size < 0 || size > 1 << 28)
		fail("a vector cannot have %ld items", size);
	struct vector *vector = allocate(sizeof(*vector) + size * sizeof(struct value));
	vector->size = size;
	return (struct value){ VECTOR, .vector = vector };
}

static struct value *item(const struct node *node, struct value *locals)
{
	struct value vector = part(node, 0, locals);
	long index = as_integer(part(node, 1, locals));
	if (vector.type != VECTOR || index < 0 || index >= vector.vector->size)
		fail("there is no item %ld", index);
	return &vector.vector->items[index];
}

static struct value get(const struct node *node, struct value *locals)
{
	return *item(node, locals);
}

static struct value put(const struct node *node, struct value *locals)
{
	struct value value = part(node, 2, locals);
	return *item(node, locals) = value;
}

static struct value call(const struct node *node, struct value *locals)
{
	struct value frame[MOST_LOCALS] = { 0 };
	for (int i = 0; i < node->callee->parameter_count; i++)
		frame[i] = part(node, i, locals);
	return node->callee->body->evaluate(node->callee->body, frame);
}

static const struct {
	const char *name;
	evaluator *evaluate;
} forms[] = { { "+", add },	  { "-", subtract }, { "*", multiply },	  { "/", divide },
	      { "%", modulo },	  { "&", mask },     { "<", less },	  { "=", equal },
	      { "set", assign },  { "if", choose },  { "while", repeat }, { "vector", new_vector },
	      { "do", sequence }, { "get", get },    { "put", put } };

// Reads a bracket or a word. Returns whether there was one.
static int read_token(FILE *script, char token[NAME_SIZE])
{
	while (fscanf(script, " %1[;]%*[^\n]", token) == 1)
		continue;
	return fscanf(script, "%1[()]", token) == 1 || fscanf(script, "%31[^() \t\n]", token) == 1;
}

// Reads the next token of a list. Returns 0 at its end.
static int read_item(FILE *script, char token[NAME_SIZE])
{
	if (!read_token(script, token))
		fail("a bracket is not closed");
	return *token != ')';
}

static int slot_of(struct function *function, const char *name)
{
	for (int i = 0; i < function->local_count; i++)
		if (strcmp(function->locals[i], name) == 0)
			return i;
	if (function->local_count == MOST_LOCALS)
		fail("%s has too many variables", function->name);
	strcpy(function->locals[function->local_count], name);
	return function->local_count++;
}

static const struct function *function_named(const char *name)
{
	for (int i = 0; i < function_count; i++)
		if (strcmp(functions[i].name, name) == 0)
			return &functions[i];
	fail("%s is not defined", name);
}

static struct node *read_expression(FILE *script, struct function *function, char token[NAME_SIZE]);

static struct node *read_form(FILE *script, struct function *function, const char *name)
{
	struct node *node = allocate(sizeof(*node));
	for (size_t i = 0; i < sizeof(forms) / sizeof(*forms); i++)
		if (strcmp(forms[i].name, name) == 0)
			node->evaluate = forms[i].evaluate;
	if (!node->evaluate)
		*node = (struct node){ call, .callee = function_named(name) };
	for (char token[NAME_SIZE]; read_item(script, token);) {
		if (node->part_count == MOST_PARTS)
			fail("a list in %s is too long", function->name);
		node->parts[node->part_count++] = read_expression(script, function, token);
	}
	return node;
}

static struct node *read_expression(FILE *script, struct function *function, char token[NAME_SIZE])
{
	if (*token == '(') {
		read_item(script, token);
		return read_form(script, function, token);
	}
	struct node *node = allocate(sizeof(*node));
	if (!isdigit((unsigned char)*token))
		*node = (struct node){ variable, .slot = slot_of(function, token) };
	else
		*node = (struct node){ constant, .constant = strchr(token, '.')
								     ? real(atof(token))
								     : integer(atol(token)) };
	return node;
}

// A script is a row of functions: ((NAME PARAMETER...) EXPRESSION...).
static void read_script(FILE *script)
{
	for (char token[NAME_SIZE]; read_token(script, token);) {
		if (*token != '(' || !read_item(script, token) || function_count == MOST_FUNCTIONS)
			fail("expected a function, not %s", token);
		struct function *function = &functions[function_count++];
		read_item(script, function->name);
		while (read_item(script, token))
			function->parameter_count = slot_of(function, token) + 1;
		function->body = read_form(script, function, "do");
	}
}

int main(int argc, char **argv)
{
	FILE *script = argc > 1 ? fopen(argv[1], "r") : NULL;
	if (!script)
		fail("usage: lisp SCRIPT [NUMBER]");
	read_script(script);
	fclose(script);
	struct value frame[MOST_LOCALS] = { integer(argc > 2 ? atol(argv[2]) : 1) };
	const struct node *body = function_named("main")->body;
	printf("%.17g\n", as_real(body->evaluate(body, frame)));
	return 0;
}

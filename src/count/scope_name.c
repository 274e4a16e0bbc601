#include "count/scope_name.h"

#include "symbols/demangle.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

char *name_of_symbol(const char *symbol, bool demangled)
{
	static const char *const below_main[] = { "_start", "__libc_start_call_main",
						  "__libc_start_main" };
	for (size_t i = 0; i < COUNT_OF(below_main); i++)
		if (strcmp(symbol, below_main[i]) == 0)
			symbol = "(below main)";
	return demangled ? demangle(symbol) : copy_bytes(symbol, strlen(symbol));
}

void namer_free(struct namer *namer)
{
	perf_map_free(&namer->perf_map);
}

static const struct piece *piece_of(const struct namer *namer, const struct scope *scope)
{
	return scope->object ? functions_find(image_functions(namer->images[scope->object]),
					      session_link_address(namer->session, scope->object,
								   scope->address))
			     : NULL;
}

bool namer_is_stub(const struct namer *namer, const struct scope *scope)
{
	const struct piece *piece = piece_of(namer, scope);
	return !scope_is_hidden(scope) && piece && piece->kind == PIECE_STUB;
}

static const struct perf_symbol *generated_symbol(struct namer *namer, uint64_t address)
{
	if (!namer->has_perf_map) {
		CLEANUP(free_memory) char *path = format_text("/tmp/perf-%d.map", namer->pid);
		perf_map_read(path, &namer->perf_map);
		namer->has_perf_map = true;
	}
	return perf_map_find(&namer->perf_map, address);
}

char *namer_function(struct namer *namer, const struct scope *scope)
{
	const struct perf_symbol *symbol =
		scope->object ? NULL : generated_symbol(namer, scope->address);
	const struct piece *piece = piece_of(namer, scope);
	if (symbol)
		return format_text("%s", symbol->name);
	if (piece && piece->kind == PIECE_STUB)
		return format_text("0x%016" PRIx64 " [PLT]", scope->address);
	if (piece && piece->name)
		return name_of_symbol(piece->name, namer->demangle);
	return format_text("0x%016" PRIx64,
			   session_link_address(namer->session, scope->object, scope->address));
}

static void put_number(FILE *out, const struct parameter *parameter, uint64_t number)
{
	fprintf(out, parameter->type == PARAMETER_POINTER ? "0x%" PRIx64 : "%" PRId64, number);
}

static void put_bucket(FILE *out, const struct parameter *parameter, int64_t reached)
{
	uint64_t below = reached ? (uint64_t)parameter->borders[reached - 1] - 1 : 0;
	bool is_last = reached == parameter->border_count;
	if (reached && !is_last) {
		put_number(out, parameter, below);
		fputc('<', out);
	}
	fprintf(out, "p%u%c", parameter->number, is_last ? '>' : '<');
	put_number(out, parameter, is_last ? below : (uint64_t)parameter->borders[reached]);
}

static void put_string(FILE *out, const char text[ARGUMENT_TEXT_SIZE])
{
	fputc('"', out);
	for (size_t i = 0; i < ARGUMENT_TEXT_SIZE && text[i]; i++)
		fprintf(out, text[i] >= ' ' && text[i] <= '~' ? "%c" : "\\x%02x",
			(unsigned char)text[i]);
	fputc('"', out);
}

static void put_values(FILE *out, const struct session *session, const struct rule *rule,
		       uint32_t row)
{
	const struct argument_value *value = &session->values[row];
	const struct parameter *parameter = &rule->parameters[value->parameter];
	if (!row)
		return;
	put_values(out, session, rule, value->earlier);
	fputc(':', out);
	if (value->kind == VALUE_BUCKET) {
		put_bucket(out, parameter, value->number);
		return;
	}
	fprintf(out, "p%u=", parameter->number);
	if (value->kind != VALUE_EXACT)
		fputs(value->kind == VALUE_OTHER ? "other" : "?", out);
	else if (parameter->type == PARAMETER_STRING)
		put_string(out, value->text);
	else
		put_number(out, parameter, value->number);
}

static void put_split_function(FILE *out, struct namer *namer, const struct scope *scope)
{
	CLEANUP(free_memory) char *function = namer_function(namer, scope);
	fputs(function, out);
	put_values(out, namer->session, &namer->session->rules[scope->rule], scope->values);
}

char *namer_context(struct namer *namer, uint32_t context)
{
	const struct session *session = namer->session;
	const struct scope *scope = &session->scopes[context_scope(context)];
	const struct rule *rule = &session->rules[scope->rule];
	unsigned level = scope->level ? scope->level : 1u + context_is_nested(context);
	bool shows_level = MIN(level, rule->levels) > 1;
	if (!shows_level && !scope->values && !scope->caller)
		return namer_function(namer, scope); // A stream would take longer than the name.
	struct text_stream name;
	FILE *out = text_stream_open(&name);
	put_split_function(out, namer, scope);
	if (shows_level)
		fprintf(out, "'%u", level);
	for (unsigned i = 0; i < rule->callers && scope->caller; i++) {
		scope = &session->scopes[scope->caller];
		fputc('\'', out);
		put_split_function(out, namer, scope);
	}
	return text_stream_close(&name);
}

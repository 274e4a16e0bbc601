#include "count/scope_name.h"

#include "count/arguments.h"
#include "launch/daemon.h"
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

char *name_of_function(const struct piece *entry, bool demangled)
{
	return entry->name ? name_of_symbol(entry->name, demangled)
			   : format_text("0x%016" PRIx64, entry->start);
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

static char *generated_name(struct namer *namer, const struct scope *scope)
{
	if (!namer->has_perf_map) {
		namer->perf_map = (struct perf_map){ namer->process->pid, namer->process->host_pid,
						     daemon_start_time() };
		perf_map_update(&namer->perf_map);
		namer->has_perf_map = true;
	}
	return perf_map_name(&namer->perf_map, scope->address, scope->perf_map_size);
}

char *namer_function(struct namer *namer, const struct scope *scope)
{
	char *generated = scope->object ? NULL : generated_name(namer, scope);
	if (generated)
		return generated;
	const struct piece *piece = piece_of(namer, scope);
	if (piece && piece->kind == PIECE_STUB)
		return format_text("0x%016" PRIx64 " [PLT]", scope->address);
	if (piece && piece->name)
		return name_of_symbol(
			namer->demangle ? image_demangled_name(namer->images[scope->object], piece)
					: piece->name,
			false);
	return format_text("0x%016" PRIx64,
			   session_link_address(namer->session, scope->object, scope->address));
}

static void put_values(FILE *out, const struct namer *namer, const struct rule *rule, uint32_t row)
{
	const struct argument_value *value = &namer->session->values[row];
	const struct parameter *parameter = &rule->parameters[value->parameter % MOST_PARAMETERS];
	if (!row)
		return;
	put_values(out, namer, rule, value->earlier);
	fputc(':', out);
	arguments_put_value(out, namer, parameter, value);
}

static void put_split_function(FILE *out, struct namer *namer, const struct scope *scope)
{
	CLEANUP(free_memory) char *function = namer_function(namer, scope);
	fputs(function, out);
	put_values(out, namer, &namer->session->rules[scope->rule], scope->values);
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

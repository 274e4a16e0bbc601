#include "base/value.h"

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static bool is_real(const struct value *value)
{
	return value->type == TYPE_FLOAT || value->type == TYPE_DOUBLE;
}

static double real_of(const struct value *value)
{
	union {
		uint64_t bits;
		float narrow;
		double wide;
	} real = { value->number };
	return value->type == TYPE_FLOAT ? real.narrow : real.wide;
}

// With the fewest digits that give the same number again.
static char *spell_real(const struct value *value)
{
	double real = real_of(value);
	bool is_float = value->type == TYPE_FLOAT;
	for (int digits = is_float ? FLT_DIG : DBL_DIG;; digits++) {
		char *text = format_text("%.*g", digits, real);
		if (digits == DBL_DECIMAL_DIG ||
		    (is_float ? strtof(text, NULL) : strtod(text, NULL)) == real)
			return text;
		free(text);
	}
}

static char *printable_text(const struct value *value)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	for (size_t i = 0; i < value->length; i++)
		value->text[i] ? fputc(value->text[i], out) : fputs("\\x00", out);
	CLEANUP(free_memory) char *text = text_stream_close(&stream);
	return text_printable(text);
}

char *value_spell(const struct value *value)
{
	CLEANUP(free_memory) char *text = value->length ? printable_text(value) : NULL;
	switch (value->type) {
	case TYPE_REMOVED:
		return format_text("removed");
	case TYPE_SIGNED:
		return format_text("%" PRId64, (int64_t)value->number);
	case TYPE_UNSIGNED:
		return format_text("%" PRIu64, value->number);
	case TYPE_BOOL:
		return format_text("%s", value->number ? "true" : "false");
	case TYPE_FLOAT:
	case TYPE_DOUBLE:
		return spell_real(value);
	case TYPE_POINTER:
		return format_text("0x%" PRIx64 "%s%s", value->number, text ? " &" : "",
				   text ?: "");
	case TYPE_ENUMERATOR:
		return format_text("%s", text ?: "");
	case TYPE_TEXT:
		return format_text("\"%s\"", text ?: "");
	default:
		return format_text("?");
	}
}

char *value_as_text(const struct value *value)
{
	return value->type == TYPE_TEXT ? printable_text(value) : value_spell(value);
}

void value_put_json(FILE *out, const struct value *value)
{
	CLEANUP(free_memory)
	char *text = value_as_text(value);
	if (value->type <= TYPE_REMOVED)
		fputs("null", out);
	else if (value->type >= TYPE_POINTER || (is_real(value) && !isfinite(real_of(value))))
		json_put_string(out, text);
	else
		fputs(text, out);
}

bool value_as_integer(const struct value *value, int64_t *out)
{
	*out = (int64_t)value->number;
	if (value->type == TYPE_UNSIGNED && *out < 0)
		*out = INT64_MAX;
	if (!is_real(value))
		return value->type > TYPE_REMOVED && value->type != TYPE_TEXT;
	double whole = floor(real_of(value));
	if (fabs(whole) < 0x1p63)
		*out = (int64_t)whole;
	else
		*out = whole < 0 ? INT64_MIN : INT64_MAX;
	return !isnan(whole);
}

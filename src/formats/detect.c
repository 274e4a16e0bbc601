#include "formats/detect.h"

#include "base/text.h"
#include "formats/reader.h"
#include "timeline/timeline.h"

#include <string.h>

const char *detect_first_line(const char *text)
{
	text = text_after(text, BYTE_ORDER_MARK) ?: text;
	for (;;) {
		const char *end = strchrnul(text, '\n');
		if (text + strspn(text, " \t\r") != end && !is_comment(text))
			return text;
		if (!*end)
			return end;
		text = end + 1;
	}
}

enum format detect_format(const char *bytes, size_t size)
{
	if (timeline_has_magic(bytes, size))
		return FORMAT_TRACE;
	const char *line = detect_first_line(bytes);
	if (callgrind_is_start(line))
		return FORMAT_CALLGRIND;
	if (perf_script_is_start(line))
		return FORMAT_PERF_SCRIPT;
	if (folded_is_start(line))
		return FORMAT_FOLDED;
	if (*line || line != bytes + size)
		return strstr(bytes, "\nevents:") ? FORMAT_CALLGRIND : FORMAT_UNKNOWN;
	// There are only comments and blank lines, as far as can be seen.
	if (text_after(bytes, "# ========"))
		return FORMAT_PERF_SCRIPT;
	return size ? FORMAT_CALLGRIND : FORMAT_EMPTY;
}

bool detect_is_sure(const char *bytes, size_t size)
{
	const char *line = detect_first_line(bytes);
	switch (detect_format(bytes, size)) {
	case FORMAT_TRACE:
		return true;
	case FORMAT_CALLGRIND:
		return callgrind_is_start(line) &&
		       (text_after(line, "events:") || strstr(line, "\nevents:"));
	case FORMAT_PERF_SCRIPT:
		return strstr(line, "+0x") || strstr(line, "[unknown]");
	case FORMAT_FOLDED:
		return strchr(line, '\n') && strchr(line, ';') && !strstr(line, ";\n");
	default:
		return false;
	}
}

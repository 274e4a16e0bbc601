// Totals in Bencher's metric format: https://bencher.dev/docs/reference/bencher-metric-format
#include "report/report.h"

#include "base/json.h"
#include "report/document.h"

#include <inttypes.h>

static void put_benchmark(FILE *out, const struct profile *profile, const struct row *row)
{
	json_put_string(out, row->name);
	fputs(": {", out);
	for (size_t event = 0; event < profile->events.count; event++) {
		fputs(event ? ", " : "", out);
		json_put_string(out, profile_event_name(profile, event));
		fprintf(out, ": {\"value\": %" PRIu64 "}", row->self[event]);
	}
	fputc('}', out);
}

void report_bencher(const struct report *report)
{
	FILE *out = report->style->out;
	row_list rows = report_rank(report, NULL, report->top);
	fputc('{', out);
	ARRAY_FOR_EACH(row, rows) {
		fputs(document_separator(row == rows.items), out);
		put_benchmark(out, report->graph->profile, &report->graph->rows.items[*row]);
	}
	fputs("}\n", out);
	free(rows.items);
	report_end(report);
}

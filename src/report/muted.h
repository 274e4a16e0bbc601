// `report --muted`: the functions that `trace --mute-hot` stopped recording.
#pragma once

#include "report/style.h"
#include "timeline/timeline.h"

enum muted_form {
	MUTED_NOT_ASKED,
	MUTED_AS_TABLE,
	// Options that take their hooks out, one to a line.
	MUTED_FOR_GCC,
	MUTED_FOR_PLUGIN,
};

struct error *report_muted(const struct style *style, const struct timeline *timeline,
			   enum muted_form form);

// The files of web/, which the build embeds.
#pragma once

struct asset {
	const char *name, *text;
};

// It ends with an entry that has no name.
extern const struct asset assets[];

const char *asset_text(const char *name); // Or NULL.

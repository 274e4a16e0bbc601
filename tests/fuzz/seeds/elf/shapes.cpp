// Parameters of many kinds, an inlined call, and a call through the PLT.
enum Corner {
	SHARP,
	ROUND
};

struct Size {
	double width, height;
};

struct Box {
	long width, height : 20;
	Corner corner;
	const char *label;
	Box grown(int by) const;
};

void draw(const char *label, long area);

static inline long area_of(const Box *box)
{
	draw(box->label, 0);
	return box->width * box->height;
}

Box Box::grown(int by) const
{
	return { width + by, height, corner, label };
}

double paint(const Box *box, Size scale, Corner corner, Box copy, bool twice)
{
	draw(copy.label, area_of(box) + corner + twice);
	return scale.width * scale.height;
}

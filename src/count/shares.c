#include "count/shares.h"

#include "channel/shared_code.h"

static void add(struct shares *shares, struct share site, const uint64_t *amounts, int sign)
{
	const uint64_t key[] = { site.site, site.context, site.object };
	uint32_t number = names_add_bytes(&shares->sites, key, sizeof(key));
	if (number == shares->all.count)
		ARRAY_ADD(shares->all, site);
	for (size_t event = 0; event < MOST_AMOUNTS; event++)
		shares->all.items[number].amounts[event] += sign * (int64_t)amounts[event];
}

void shares_add_arc(struct shares *shares, const struct session *session, const struct arc *arc,
		    const uint64_t amounts[MOST_AMOUNTS])
{
	if (arc_enters_shared_code(session->scopes, arc)) {
		add(shares, (struct share){ arc->site, arc->caller, arc->site_object }, amounts, 1);
	} else if (context_selects_payer(session->scopes, arc->caller)) {
		const struct scope *payer = &session->scopes[arc->site];
		add(shares, (struct share){ payer->address, payer->payer, payer->object }, amounts,
		    -1);
	}
}

void shares_pay(struct shares *shares, const struct share *share, uint64_t amounts[MOST_AMOUNTS])
{
	for (size_t event = 0; event < MOST_AMOUNTS; event++) {
		amounts[event] =
			MIN((uint64_t)MAX(share->amounts[event], 0), shares->unpaid[event]);
		shares->unpaid[event] -= amounts[event];
	}
}

void shares_free(struct shares *shares)
{
	names_free(&shares->sites);
	free(shares->all.items);
}

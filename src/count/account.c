#include "count/account.h"

#include "count/columns.h"

struct account account_open(struct client *client, const struct count_config *config, int output_fd)
{
	return (struct account){ client, config, output_fd,
				 .totals = columns_new_profile(&config->settings) };
}

void account_close(struct account *account)
{
	ARRAY_FOR_EACH(profile, account->absorbed)
		profile_free(*profile);
	free(account->absorbed.items);
	profile_free(account->totals);
}

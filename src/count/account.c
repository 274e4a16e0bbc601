#include "count/account.h"

#include "count/columns.h"

struct account account_open(struct client *client, const struct count_config *config, int output_fd)
{
	return (struct account){ client, config, output_fd,
				 .totals = columns_new_profile(&config->settings) };
}

void account_drop_ended_threads(struct account *account)
{
	ARRAY_FOR_EACH(thread, account->ended_threads)
		profile_free(thread->profile);
	account->ended_threads.count = 0;
}

void account_drop_provisional_parts(struct account *account)
{
	ARRAY_FOR_EACH(part, account->provisional_parts) {
		free(part->path);
		profile_free(part->profile);
	}
	account->provisional_parts.count = 0;
}

void account_close(struct account *account)
{
	account_drop_ended_threads(account);
	free(account->ended_threads.items);
	account_drop_provisional_parts(account);
	free(account->provisional_parts.items);
	words_clear(&account->descriptions);
	free(account->new_children.items);
	ARRAY_FOR_EACH(profile, account->absorbed)
		profile_free(*profile);
	free(account->absorbed.items);
	saved_code_close(&account->saved_code);
	profile_free(account->totals);
}

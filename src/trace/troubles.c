#include "trace/troubles.h"

#include "base/log.h"

static const struct {
	enum trouble trouble;
	const char *sentence;
} sentences[] = {
	{ TROUBLE_EARLY_CALLS,
	  "Calls in IFUNC resolvers are missing: they came before the recorder could run." },
	{ TROUBLE_DEEP_BINDING, "Calls in libraries that were loaded with RTLD_DEEPBIND may be "
				"missing; --translate records them." },
	{ TROUBLE_NAMESPACE, "Calls in libraries that were loaded with dlmopen are missing; "
			     "--translate records them." },
	{ TROUBLE_STRICT_SECCOMP, "A thread's calls are missing from where it asked for strict "
				  "seccomp; --translate records them." },
	{ TROUBLE_READING_MEMORY, "Arguments in memory are missing: the system forbids "
				  "process_vm_readv; --translate reads them." },
};

void troubles_report(const struct trace_channel *channel, struct catalog *catalog)
{
	for (size_t i = 0; i < COUNT_OF(sentences); i++) {
		if (channel->troubles & sentences[i].trouble) {
			log_warning("%s", sentences[i].sentence);
			catalog_note(catalog, format_text("%s", sentences[i].sentence));
		}
	}
}

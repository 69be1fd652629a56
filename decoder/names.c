/* SPDX-License-Identifier: MIT */
#include "decoder/names.h"

#include <fnmatch.h>
#include <search.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/util.h"

/* A symbol can refer to its own parts, so that each few bytes of it double the name. */
#define MAX_NAME_BYTES 65536
/* The demangler also searches those parts, and says nothing meanwhile. */
#define MAX_CPU_NS (100 * XP_MILLISECOND_NS)
#define TIME_IS_UP SIGVTALRM
#define MAX_KNOWN_BYTES (4 << 20)

/* GCC's demangler, in the form that allocates nothing and so can be left at any point. */
int __gcclibcxx_demangle_callback(const char *symbol,
				  void (*take)(const char *piece, size_t bytes, void *context),
				  void *context);

struct demangling {
	char *name;
	size_t bytes;
	volatile bool is_done;
	sigjmp_buf way_out;
};

static void take_piece(const char *piece, size_t bytes, void *context)
{
	struct demangling *demangling = context;

	if (bytes > MAX_NAME_BYTES - demangling->bytes)
		siglongjmp(demangling->way_out, 1);
	memcpy(demangling->name + demangling->bytes, piece, bytes);
	demangling->bytes += bytes;
}

static void give_up(int number, siginfo_t *signal, void *context)
{
	struct demangling *demangling = signal->si_value.sival_ptr;

	(void)number, (void)context;
	if (signal->si_code == SI_TIMER)
		siglongjmp(demangling->way_out, 1);
}

static void race(const char *symbol, struct demangling *demangling, timer_t timer)
{
	if (!sigsetjmp(demangling->way_out, false)) {
		timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = MAX_CPU_NS },
			      NULL);
		demangling->is_done =
			!__gcclibcxx_demangle_callback(symbol, take_piece, demangling);
	}
	timer_settime(timer, 0, &(struct itimerspec){ 0 }, NULL);
}

/* It leaves the signal as it was, since a program that xeprobe starts would inherit a change. */
static void demangle_in_time(const char *symbol, struct demangling *demangling)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  .sigev_signo = TIME_IS_UP,
				  .sigev_value.sival_ptr = demangling,
				  ._sigev_un._tid = gettid() };
	struct sigaction action = { .sa_sigaction = give_up, .sa_flags = SA_SIGINFO }, old_action;
	sigset_t only, old_mask;
	timer_t timer;

	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return;
	sigemptyset(&only);
	sigaddset(&only, TIME_IS_UP);
	sigaction(TIME_IS_UP, &action, &old_action);
	pthread_sigmask(SIG_UNBLOCK, &only, &old_mask);
	race(symbol, demangling, timer);
	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
	sigaction(TIME_IS_UP, &old_action, NULL);
}

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* A name may be asked for at each launch, so it is kept behind its symbol. "" if there is none. */
static const char *demangle(const char *symbol)
{
	static void *known;
	static size_t known_bytes;
	static char room[MAX_NAME_BYTES];
	struct demangling demangling = { .name = room };
	char **found = tfind(symbol, &known, compare), *pair;
	int bytes;

	if (found)
		return strchr(*found, 0) + 1;
	demangle_in_time(symbol, &demangling);
	if (known_bytes > MAX_KNOWN_BYTES) {
		tdestroy(known, free);
		known = NULL;
		known_bytes = 0;
	}
	bytes = demangling.is_done
			? asprintf(&pair, "%s%c%.*s", symbol, 0, (int)demangling.bytes, room)
			: asprintf(&pair, "%s%c", symbol, 0);
	if (bytes < 0)
		return "";
	if (!tsearch(pair, &known, compare)) {
		free(pair);
		return "";
	}
	known_bytes += bytes;
	return strchr(pair, 0) + 1;
}

/* A SYCL kernel is named by its type's typeinfo symbol, in an inline namespace nobody writes. */
static const char *const noise[] = { "typeinfo name for ", "_V1::" };

char *xp_readable_name(const char *symbol)
{
	/* Without the prefix a kernel called "f" would be read as the type float. */
	const char *demangled = strncmp(symbol, "_Z", 2) ? "" : demangle(symbol);
	char *name = strdup(*demangled ? demangled : symbol);

	for (size_t i = 0; name && *demangled && i < XP_COUNT_OF(noise); i++) {
		size_t length = strlen(noise[i]);

		for (char *found = name; (found = strstr(found, noise[i]));)
			memmove(found, found + length, strlen(found + length) + 1);
	}
	return name;
}

bool xp_name_matches(const char *glob, const char *symbol)
{
	char *name;
	bool matches;

	if (!glob || !fnmatch(glob, symbol, 0))
		return true;
	name = xp_readable_name(symbol);
	/* A name that was pasted may hold brackets, or the star of a pointer. */
	matches = name && (!strcmp(glob, name) || !fnmatch(glob, name, 0));
	free(name);
	return matches;
}

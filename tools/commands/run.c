// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/commands/commands.h"
#include "tools/commands/live.h"
#include "tools/views/metrics/metrics.h"
#include "tools/views/metrics/textfile.h"
#include "tools/views/text/events.h"
#include "tools/views/text/summary.h"

/* As a shell has them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

/* A child that outlives the command may hold a batch for this long. */
#define LAST_BATCH_NS (100 * NS_PER_MS)

/* Once we have given up on our reader. The command may be stuck on the same pipe for good. */
#define COMMAND_PATIENCE_NS (3 * NS_PER_S)

static char *demo[] = {
	"rdmascope-load",   "--conns=2",	  "--count=20000",	    "--rate=10000",
	"--fault=p2p:7001", "--fault=rkey:12000", "--fault=unaligned:4001", NULL,
};

static const char *textfile;
static bool json, cgroups, no_preload;

static const struct arg flags[] = {
	{ .name = "textfile",
	  .meta = "FILE",
	  .type = &arg_text,
	  .value = &textfile,
	  .help = "write Prometheus metrics at the end; - is standard output",
	  .example = "run.prom" },
	{ .name = "json", .value = &json, .help = "print the same metrics as JSON" },
	CGROUPS_FLAG(cgroups),
	{ .name = "no-preload",
	  .value = &no_preload,
	  .help = "do not preload the library that traces libibverbs" },
	{},
};

static const struct command_line command_line = {
	.name = "rdmascope run",
	.operands = "[-- COMMAND...]",
	.summary = "Runs COMMAND, prints errors as they happen, and sums up each connection.",
	.epilogue = "Without a command it runs a short demonstration, with a few faults planted.\n"
		    "When metrics go to standard output, all else goes to standard error.",
	.tables = { flags, record_flags, limit_flags, place_flags },
};

static bool metrics_take_stdout(void)
{
	return json || (textfile && textfile_is_stdout(textfile));
}

static bool path_beside_us(char path[static PATH_MAX], const char *name)
{
	char *slash = realpath("/proc/self/exe", path) ? strrchr(path, '/') : NULL;

	if (slash)
		text_copy(slash + 1, PATH_MAX - (slash + 1 - path), name);
	return slash;
}

/* Returns 0 or a positive errno, as posix_spawn() does. */
static int spawn(pid_t *child, char **argv)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	char path[PATH_MAX];
	sigset_t none;
	int err;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	if (metrics_take_stdout())
		posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	signals_before_spawn();
	err = posix_spawnp(child, argv[0], &actions, &attributes, argv, environ);
	/* An unsearchable directory on PATH gives EACCES. */
	if (err && !strchr(argv[0], '/') && path_beside_us(path, argv[0]) && !access(path, X_OK))
		err = posix_spawn(child, path, &actions, &attributes, argv, environ);
	signals_after_spawn();
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return err;
}

static int refuse_command(const char *name, int err)
{
	if (err == ENOENT)
		complain("cannot run %s: not found, on PATH or beside rdmascope; give its path",
			 name);
	else if (err == ENOEXEC)
		complain("cannot run %s: it is no program; a script needs a #! line", name);
	else
		complain("cannot run %s: %s", name, strerror(err));
	return err == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

/* Reaps whatever has ended. Returns @child's exit code, or -1 while it runs. */
static int reap(pid_t child)
{
	int status, code = -1;
	pid_t ended;

	while ((ended = waitpid(-1, &status, WNOHANG)) > 0)
		if (ended == child)
			code = WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status)
						   : WEXITSTATUS(status);
	return code;
}

static void await_last_batch(struct monitor *monitor)
{
	uint64_t deadline_ns = now_ns() + LAST_BATCH_NS;

	while (now_ns() < deadline_ns)
		monitor_wait(monitor, deadline_ns, NULL, 0);
}

static int await(struct monitor *monitor, struct pollfd *signals, pid_t child)
{
	uint64_t deadline_ns = UINT64_MAX;
	bool from_terminal;
	int code, number;

	while ((code = reap(child)) < 0) {
		if (deadline_ns == UINT64_MAX && signals_abandoned_output())
			deadline_ns = now_ns() + COMMAND_PATIENCE_NS;
		if (!monitor_wait(monitor, deadline_ns, signals, 1)) {
			complain("process %d has not ended, and is left behind", child);
			return EXIT_FAILURE;
		}
		number = signals_take(signals, &from_terminal);
		/* What the terminal sends has reached the child as well. */
		if (number && number != SIGCHLD && !from_terminal)
			kill(child, number);
	}
	if (!waitpid(-1, NULL, WNOHANG))
		await_last_batch(monitor);
	return code;
}

static void print_event(const struct conn *conn, const struct event *event, void *snapshot)
{
	struct page page = page_on(stderr);

	if (event->raw.cause.kind == EVENT_slow)
		return; /* it is for the recording */
	/* The workload's progress line may be standing there. */
	if (page.styles == STYLES_ANSI)
		fputs("\r\033[K", stderr);
	event_print(&page, snapshot, conn, event);
}

static void find_mlx5(const char *device, void *has_mlx5)
{
	const struct path driver = sysfs_driver_of(command_scope.sysfs, device);

	*(bool *)has_mlx5 |= !strncmp(driver.text, "mlx5_core", strlen("mlx5_core"));
}

static bool print_results(const struct snapshot *snapshot)
{
	struct page page = page_on(metrics_take_stdout() ? stderr : stdout);
	int err = textfile ? textfile_write(textfile, snapshot) : 0;
	bool has_mlx5 = false;

	sysfs_list_devices(&command_scope, find_mlx5, &has_mlx5);
	summary_print(&page, snapshot);
	if (has_mlx5)
		summary_print_devx(&page, snapshot);
	if (json)
		metrics_write(stdout, snapshot, SAMPLES_JSON);
	if (err)
		textfile_complain(textfile, err);
	return !err && stdout_is_whole();
}

static int trace_workload(struct live *live, char **argv)
{
	struct monitor *monitor = &live->monitor;
	struct pollfd signals = signals_open(SIGCHLD);
	pid_t child;
	int code;

	/* Dying of our own output would orphan the workload, and lose the textfile. */
	signals_survive(SIGPIPE);
	signals_survive(SIGXFSZ);
	if (argv == demo)
		fputs("Tracing 20,000 requests over two software RDMA connections, with faults "
		      "planted.\n",
		      stderr);
	if (!no_preload && argv != demo && source_is_up(&monitor->sampler, SOURCE_INDEX_verbs))
		preload_verbs_library();
	monitor_restart_totals(monitor);
	code = spawn(&child, argv);
	if (code)
		return refuse_command(argv[0], code);
	code = await(monitor, &signals, child);
	monitor_finish(monitor);
	return print_results(&live->snapshot) || code ? code : EXIT_FAILURE;
}

int run_command(int argc, char **argv)
{
	int first = args_parse(&command_line, argc, argv), code = EXIT_FAILURE;
	int err = textfile ? textfile_check(textfile) : 0;
	struct live live = { .snapshot = { .keeps_closed_conns = true,
					   .listener = print_event,
					   .listener_arg = &live.snapshot } };

	refuse_two_formats_on_stdout(json, textfile);
	if (err) {
		textfile_complain(textfile, err);
		return EXIT_FAILURE;
	}
	/* An orphan then stays our descendant, and so is still counted. */
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	signal(SIGCHLD, SIG_DFL);
	command_scope.descendants_only = true;
	command_scope.settings.own_uid = getuid();
	command_scope.settings.tracks_tenants = true;
	live.snapshot.keeps_cgroup_series = live.snapshot.shows_cgroup_series = cgroups;
	reserve_standard_descriptors();
	if (!live_open(&live))
		return EXIT_FAILURE;
	if (monitor_is_tracing(&live.monitor))
		code = trace_workload(&live, first < argc ? argv + first : demo);
	return live_close(&live) || code ? code : EXIT_FAILURE;
}

// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tools/sources/nfs/clients.h"

#include <sys/param.h>

#include "tools/base/files.h"
#include "tools/base/memory.h"

/* So that no time in a transport's past is 0. */
#define CLOCK_START_NS (1ULL << 60)

/* Bind mounts, and mounts of one export, repeat its figures. */
struct superblock {
	char *key;
	uint64_t reading, age_s;
	struct nfs_figures figures;
	struct breakdown procedures;
	UT_hash_handle hh;
};

/* A text, and whatever it leads to. It owns neither. */
struct entry {
	const void *value;
	struct entry *covering; /* the next mount on the same path */
	UT_hash_handle hh;
};

struct index {
	struct entry *entries, *table;
};

static struct entry *index_find(const struct index *index, const char *key)
{
	struct entry *entry;

	HASH_FIND(hh, index->table, key, strlen(key), entry);
	return entry;
}

static void index_add(struct index *index, struct entry *entry, const char *key, const void *value)
{
	struct entry *last = index_find(index, key);

	entry->value = value;
	while (last && last->covering)
		last = last->covering;
	if (last)
		last->covering = entry;
	else
		HASH_ADD_KEYPTR(hh, index->table, key, strlen(key), entry);
}

static void index_free(struct index *index)
{
	HASH_CLEAR(hh, index->table);
	free(index->entries);
}

static struct index index_points(const struct mount_point *points)
{
	struct index index = {};
	size_t count = 1;

	for (const struct mount_point *point = points; point; point = point->next)
		count++;
	index.entries = must(calloc(count, sizeof(struct entry)));
	for (const struct mount_point *point = points; point; point = point->next)
		index_add(&index, &index.entries[--count], point->path, point);
	return index;
}

/* Both files list the mounts on one path in the same order. */
static const struct mount_point *add_point(const struct index *index, const char *path)
{
	struct entry *entry = index_find(index, path);
	const struct mount_point *point = entry ? entry->value : NULL;

	if (entry && entry->covering) {
		entry->value = entry->covering->value;
		entry->covering = entry->covering->covering;
	}
	return point;
}

static void format_name(char *name, size_t size, const char *server, const struct nfs_mount *mount)
{
	bool is_bare_ipv6 = strchr(server, ':') && *server != '[';

	text_format(name, size, is_bare_ipv6 ? "[%s]" : "%s", server);
	if (mount->port && mount->port != NFS_RDMA_PORT)
		text_append(name, size, ":%u", mount->port);
	text_append(name, size, "%s%s", *mount->version ? "/v" : "", mount->version);
}

static struct nfs_client *client_of(struct nfs_clients *clients, const struct nfs_mount *mount,
				    const char *address)
{
	struct nfs_client *client;
	char key[sizeof(client->key)];

	format_name(key, sizeof(key), *address ? address : mount->server, mount);
	HASH_FIND_STR(clients->all, key, client);
	if (client)
		return client;
	client = must(calloc(1, sizeof(*client)));
	client->clock_ns = CLOCK_START_NS;
	text_copy(client->key, sizeof(client->key), key);
	text_copy(client->address, sizeof(client->address), address);
	text_copy(client->peer, sizeof(client->peer), mount->server);
	format_name(client->name, sizeof(client->name), mount->server, mount);
	HASH_ADD_STR(clients->all, key, client);
	return client;
}

static struct superblock *superblock_of(struct nfs_clients *clients, const char *key)
{
	struct superblock *super;

	HASH_FIND_STR(clients->superblocks, key, super);
	if (super)
		return super;
	super = must(calloc(1, sizeof(*super)));
	super->key = must(strdup(key));
	HASH_ADD_KEYPTR(hh, clients->superblocks, super->key, strlen(key), super);
	return super;
}

static uint64_t gain_on(uint64_t before, uint64_t now)
{
	return now > before ? now - before : 0;
}

static void add_procedures(struct nfs_client *client, struct superblock *super,
			   const struct nfs_mount *mount)
{
	for_each_entry(procedure, &mount->procedures) {
		const struct breakdown_entry *known =
			breakdown_find(&super->procedures, procedure->name);
		const struct sums before = known ? known->total : (struct sums){},
				  *now = &procedure->total;
		const struct sums gains = { .requests = gain_on(before.requests, now->requests),
					    .errors = gain_on(before.errors, now->errors),
					    .duration_ns =
						    gain_on(before.duration_ns, now->duration_ns) };

		if (!gains.requests)
			continue;
		breakdown_add(&super->procedures, SIZE_MAX, procedure->name, &gains, 0);
		breakdown_add(&client->procedure_gains, SIZE_MAX, procedure->name, &gains, 0);
	}
}

static void add_figures(struct nfs_client *client, struct superblock *super,
			const struct nfs_mount *mount)
{
	__u64 __attribute__((may_alias)) *gains = (void *)&client->gains,
					 *taken = (void *)&super->figures;
	const __u64 __attribute__((may_alias)) *figures = (const void *)&mount->figures;

	if (mount->age_s < super->age_s) {
		super->figures = (struct nfs_figures){}; /* it was mounted anew */
		breakdown_clear(&super->procedures);
	} else if (super->reading) {
		client->seconds_passed = MAX(client->seconds_passed, mount->age_s - super->age_s);
	}
	add_procedures(client, super, mount);
	for (size_t i = 0; i < sizeof(mount->figures) / sizeof(__u64); i++)
		gains[i] += take_gain(&taken[i], figures[i]);
	super->age_s = mount->age_s;
	super->reading = client->reading;
	client->caps |= mount->caps;
}

static void add_mount(struct nfs_clients *clients, const struct nfs_mount *mount,
		      const struct mount_point *point)
{
	struct nfs_client *client = client_of(clients, mount, point ? point->address : "");
	struct superblock *super = superblock_of(
		clients, point ? path_of("%s %ju", client->key, (uintmax_t)point->device).text
			       : path_of("%s %s", client->key, mount->source).text);

	if (client->reading != clients->reading) {
		client->reading = clients->reading;
		client->nr_mounts = client->caps = client->seconds_passed = 0;
		client->gains = (struct nfs_figures){};
		breakdown_clear(&client->procedure_gains);
	}
	*array_append(client->mounts, client->nr_mounts) = mount;
	if (super->reading != clients->reading)
		add_figures(client, super, mount);
}

// NOLINTBEGIN(clang-analyzer-unix.Malloc): it cannot follow uthash's list through a deletion
static void forget_unmounted(struct nfs_clients *clients)
{
	struct superblock *super, *next_super;
	struct nfs_client *client, *next_client;

	HASH_ITER(hh, clients->superblocks, super, next_super) {
		if (super->reading == clients->reading)
			continue;
		HASH_DEL(clients->superblocks, super);
		breakdown_clear(&super->procedures);
		free(super->key);
		free(super);
	}
	HASH_ITER(hh, clients->all, client, next_client) {
		if (client->reading == clients->reading)
			continue;
		HASH_DEL(clients->all, client);
		breakdown_clear(&client->procedure_gains);
		free(client->transports);
		free(client->mounts);
		free(client);
	}
}

static void name_by_address(struct nfs_client *client)
{
	if (client->nr_transports)
		return; /* it has connections by now */
	text_copy(client->name, sizeof(client->name), client->key);
	text_copy(client->peer, sizeof(client->peer), client->address);
}

/* A server's name will not do if it stands for several addresses. */
static void make_names_unique(struct nfs_clients *clients)
{
	struct index names = { .entries = must(calloc(HASH_COUNT(clients->all) + 1,
						      sizeof(struct entry))) };
	struct entry *entry = names.entries;

	for_each_item(client, clients->all)
		index_add(&names, entry++, client->name, client);
	for (entry = names.table; entry; entry = entry->hh.next)
		for (struct entry *it = entry->covering ? entry : NULL; it; it = it->covering)
			name_by_address((struct nfs_client *)it->value);
	index_free(&names);
}
// NOLINTEND(clang-analyzer-unix.Malloc)

static bool uses_rdma(const struct nfs_mount *mount)
{
	for (size_t i = 0; i < mount->nr_transports; i++)
		if (mount->transports[i].is_rdma)
			return true;
	return false;
}

void nfs_clients_update(struct nfs_clients *clients, const struct nfs_mounts *mounts,
			struct mount_point *points)
{
	struct index latest = index_points(points), earlier = index_points(clients->points);

	clients->reading++;
	for (const struct nfs_mount *mount = mounts->all;
	     mount && mount < mounts->all + mounts->count; mount++) {
		const struct mount_point *point = add_point(&latest, mount->path);

		/* It may have been unmounted between the reading of the one file and the other. */
		if (uses_rdma(mount))
			add_mount(clients, mount, point ? point : add_point(&earlier, mount->path));
	}
	index_free(&latest);
	index_free(&earlier);
	mount_points_free(clients->points);
	clients->points = points;
	forget_unmounted(clients);
	make_names_unique(clients);
}

void nfs_clients_clear(struct nfs_clients *clients)
{
	nfs_clients_update(clients, &(struct nfs_mounts){}, NULL);
}

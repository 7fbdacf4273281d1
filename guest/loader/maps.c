#include "maps.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "buffers.h"
#include "lab.h"
#include "report.h"
#include "unmade.h"
#include "util.h"

/* Each is in the object's folder, and has a file for some of its maps. */

/* The sizes of a key and of a value, and then each key with its value. */
#define ENTRIES_FOLDER "maps"
/* The offsets, of 32 bits, of the 64-bit times in a value. */
#define TIMES_FOLDER "times"
/* Nothing: only the total of such a map counts. */
#define HISTOGRAMS_FOLDER "histograms"

enum { BATCH_BYTES = 4096 };

#define FNV_BASIS 0xcbf29ce484222325
#define FNV_PRIME 0x100000001b3
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

/* The folder of the object that is being filled or read. */
static const char *home;

static bool is_per_cpu(const struct bpf_map *map)
{
	enum bpf_map_type type = bpf_map__type(map);

	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

/* Each CPU gets the same value. */
static void put_entry(const struct bpf_map *map, const char *key, const char *value)
{
	size_t bytes = bpf_map__value_size(map), stride = (bytes + 7) / 8 * 8;
	int cpus = is_per_cpu(map) ? MUST(libbpf_num_possible_cpus()) : 1;
	char *values = allocate(cpus * stride);

	for (int cpu = 0; cpu < cpus; cpu++)
		memcpy(values + cpu * stride, value, bytes);
	if (bpf_map_update_elem(bpf_map__fd(map), key, values, BPF_ANY))
		die("map %s does not take one of its entries: %m", bpf_map__name(map));
	free(values);
}

/* Returns NULL if the job has no such file. */
static void *read_map_file(const char *folder, const struct bpf_map *map, size_t *bytes)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s", home, folder, bpf_map__name(map));
	*bytes = 0;
	return access(path, F_OK) ? NULL : read_file(path, bytes);
}

static void fill_map(const struct bpf_map *map)
{
	struct { uint32_t key, value; } sizes;
	size_t bytes;
	char *file = read_map_file(ENTRIES_FOLDER, map, &bytes);

	if (!file)
		return;
	refuse_if_unmade(map);
	memcpy(&sizes, file, sizeof(sizes));
	if (sizes.key != bpf_map__key_size(map) || sizes.value != bpf_map__value_size(map))
		die("map %s has keys of %u bytes and values of %u, but the reference gives %u and %u",
		    bpf_map__name(map), bpf_map__key_size(map), bpf_map__value_size(map),
		    sizes.key, sizes.value);
	for (size_t at = sizeof(sizes); at < bytes; at += sizes.key + sizes.value)
		put_entry(map, file + at, file + at + sizes.key);
	free(file);
}

static void check_names(const struct bpf_object *object, const char *folder)
{
	char path[PATH_MAX];
	DIR *files;

	snprintf(path, sizeof(path), "%s/%s", home, folder);
	files = opendir(path);
	if (!files)
		return;
	for (struct dirent *file; (file = readdir(files));)
		if (file->d_name[0] != '.' && !bpf_object__find_map_by_name(object, file->d_name))
			die("the workload names map %s, which the program does not have", file->d_name);
	closedir(files);
}

void fill_maps(const struct bpf_object *object, const char *folder)
{
	struct bpf_map *map;

	home = folder;
	check_names(object, ENTRIES_FOLDER);
	check_names(object, TIMES_FOLDER);
	check_names(object, HISTOGRAMS_FOLDER);
	bpf_object__for_each_map(map, object) {
		fill_map(map);
		if (bpf_map__type(map) == BPF_MAP_TYPE_PERF_EVENT_ARRAY)
			open_perf_buffer(map);
	}
}

static bool is_histogram(const struct bpf_map *map)
{
	size_t bytes;
	void *file = read_map_file(HISTOGRAMS_FOLDER, map, &bytes);
	bool found = file;

	free(file);
	if (found && bpf_map__value_size(map) != sizeof(uint64_t))
		die("map %s is no histogram: its values do not have 64 bits", bpf_map__name(map));
	return found;
}

struct times {
	uint32_t *offsets;
	size_t count;
};

static struct times read_times(const struct bpf_map *map)
{
	size_t bytes;
	uint32_t *offsets = read_map_file(TIMES_FOLDER, map, &bytes);

	return (struct times){ offsets, bytes / sizeof(*offsets) };
}

static void clear_times(const struct bpf_map *map, struct times times, void *value, size_t bytes)
{
	for (size_t i = 0; i < times.count; i++) {
		if (times.offsets[i] + sizeof(uint64_t) > bytes)
			die("the values of map %s have no room for a time at offset %u",
			    bpf_map__name(map), times.offsets[i]);
		memset((char *)value + times.offsets[i], 0, sizeof(uint64_t));
	}
}

struct reader {
	const struct bpf_map *map;
	bool is_array, is_histogram;
	size_t key_bytes, value_bytes, stride, cpus;
	struct times times;
	uint64_t *values;
};

static uint64_t fnv(uint64_t hash, const void *data, size_t bytes)
{
	for (const uint8_t *byte = data; bytes--; byte++)
		hash = (hash ^ *byte) * FNV_PRIME;
	return hash;
}

/* Without the last steps, the same small error in many entries could cancel out in their sum. */
static uint64_t hash_entry(const void *key, size_t key_bytes, const void *value, size_t value_bytes)
{
	uint64_t hash = fnv(fnv(FNV_BASIS, key, key_bytes), value, value_bytes);

	hash = (hash ^ hash >> 32) * GOLDEN_RATIO;
	return hash ^ hash >> 32;
}

/* Of the values in @reader. An array's zeros count for nothing, so that a reference can leave them out. */
static uint64_t digest_entry(const struct reader *reader, const void *key)
{
	uint64_t sum = 0;

	for (size_t cpu = 0; cpu < reader->cpus; cpu++) {
		uint64_t *value = reader->values + cpu * reader->stride / 8, bits = 0;

		clear_times(reader->map, reader->times, value, reader->value_bytes);
		for (size_t i = 0; i < reader->stride / 8; i++)
			bits |= value[i];
		if (reader->is_histogram)
			sum += *value;
		else if (bits || !reader->is_array)
			sum += hash_entry(key, reader->key_bytes, value, reader->value_bytes);
	}
	return sum;
}

/* In batches, which take far fewer instructions for each entry than a call would. */
static uint64_t digest_array(const struct reader *reader)
{
	size_t bytes = is_per_cpu(reader->map) ? reader->cpus * reader->stride : reader->value_bytes;
	uint32_t room = 1 + BATCH_BYTES / bytes, *keys = allocate(room * sizeof(*keys)), place, count;
	char *values = allocate(room * bytes);
	uint64_t sum = 0;

	for (uint32_t done = 0; done < bpf_map__max_entries(reader->map); done += count) {
		count = room;
		if ((bpf_map_lookup_batch(bpf_map__fd(reader->map), done ? &place : NULL, &place, keys,
					  values, &count, NULL) && errno != ENOENT) || !count)
			die("cannot read map %s: %m", bpf_map__name(reader->map));
		for (uint32_t i = 0; i < count; i++) {
			memcpy(reader->values, values + i * bytes, bytes);
			sum += digest_entry(reader, &keys[i]);
		}
	}
	free(values);
	free(keys);
	return sum;
}

static uint64_t digest_table(const struct reader *reader)
{
	char *key = allocate(reader->key_bytes);
	int fd = bpf_map__fd(reader->map);
	uint64_t sum = 0;

	for (char *last = NULL; !bpf_map_get_next_key(fd, last, key); last = key) {
		MUST(bpf_map_lookup_elem(fd, key, reader->values));
		sum += digest_entry(reader, key);
	}
	if (errno != ENOENT)
		die("cannot list the keys of map %s: %m", bpf_map__name(reader->map));
	free(key);
	return sum;
}

/* A sum over the entries, since their order is the kernel's own affair. */
static uint64_t digest_map(const struct bpf_map *map, bool is_array)
{
	struct reader reader = {
		.map = map,
		.is_array = is_array,
		.is_histogram = is_histogram(map),
		.key_bytes = bpf_map__key_size(map),
		.value_bytes = bpf_map__value_size(map),
		.stride = (bpf_map__value_size(map) + 7) / 8 * 8,
		.cpus = is_per_cpu(map) ? MUST(libbpf_num_possible_cpus()) : 1,
		.times = read_times(map),
	};
	uint64_t sum;

	reader.values = allocate(reader.cpus * reader.stride);
	/* Even if the map is empty, this refuses a time that does not fit. */
	clear_times(map, reader.times, reader.values, reader.value_bytes);

	sum = is_array ? digest_array(&reader) : digest_table(&reader);
	free(reader.times.offsets);
	free(reader.values);
	return sum;
}

struct records {
	const struct bpf_map *map;
	struct times times;
	uint32_t count;
	uint64_t sum;
};

/* As an entry whose key is its number. */
static void digest_record(void *argument, const void *data, uint32_t bytes)
{
	struct records *records = argument;
	void *value = memcpy(allocate(bytes), data, bytes);

	clear_times(records->map, records->times, value, bytes);
	records->sum += hash_entry(&records->count, sizeof(records->count), value, bytes);
	records->count++;
	free(value);
}

static uint64_t digest_buffer(const struct bpf_map *map)
{
	struct records records = { .map = map, .times = read_times(map) };

	if (is_histogram(map))
		die("buffer %s is no histogram", bpf_map__name(map));
	read_records(map, digest_record, &records);
	free(records.times.offsets);
	return records.sum;
}

void report_maps(const struct bpf_object *object, const char *folder)
{
	struct bpf_map *map;

	home = folder;
	report_object("maps");
	bpf_object__for_each_map(map, object) {
		const char *name = bpf_map__name(map);

		switch (bpf_map__type(map)) {
		case BPF_MAP_TYPE_ARRAY:
		case BPF_MAP_TYPE_PERCPU_ARRAY:
			report_number(name, digest_map(map, true));
			break;
		case BPF_MAP_TYPE_HASH:
		case BPF_MAP_TYPE_PERCPU_HASH:
		case BPF_MAP_TYPE_LRU_HASH:
		case BPF_MAP_TYPE_LRU_PERCPU_HASH:
		case BPF_MAP_TYPE_LPM_TRIE:
			report_number(name, digest_map(map, false));
			break;
		case BPF_MAP_TYPE_RINGBUF:
		case BPF_MAP_TYPE_PERF_EVENT_ARRAY:
			report_number(name, digest_buffer(map));
			break;
		default:
			report_null(name);
		}
	}
	report_end();
}

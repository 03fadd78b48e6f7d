// SPDX-License-Identifier: GPL-2.0
/*
 * Print "NAME = VALUE" for each condition's left variable, reading what the
 * kernel would. It shows where names lead without a patched kernel.
 *
 *	probe FILE PROGRAM		initial values, from the program's file
 *	probe FILE PID THREAD_POINTER	values now; while it must, it waits and says why
 */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "resolve/lookup.h"

static void print_value(const struct cond *cond, uint64_t bits)
{
	const struct place *place = &cond->bindings[0].place;
	unsigned int spare = 64 - place_bits(place);
	const char *enumerator;
	uint32_t word = bits;
	double real;
	float single;

	printf("%s = ", cond_name(cond));
	if (is_float(place->type)) {
		memcpy(&single, &word, sizeof(single));
		memcpy(&real, &bits, sizeof(real));
		printf("%g\n", place->type == VARWATCH_F32 ? single : real);
		return;
	}
	bits = bits >> place->bit_offset << spare;
	bits = is_signed(place->type) ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
	enumerator = cond_enumerator(cond, bits);
	if (enumerator)
		puts(enumerator);
	else if (is_signed(place->type))
		printf("%" PRId64 "\n", (int64_t)bits);
	else
		printf("%" PRIu64 "\n", bits);
}

static uint64_t read_file(const struct image *image, bool thread_local, uint64_t address,
			  unsigned int size)
{
	struct segment segment;

	if (thread_local && image_segment(image, PT_TLS, &segment)) {
		if (address >= segment.file_size)
			return 0;
		address += segment.address;
	}
	for (unsigned int i = 0; image_next_segment(image, PT_LOAD, &i, &segment);)
		if (address - segment.address < segment.file_size)
			return image_decode(image, image->data + segment.offset +
					    (address - segment.address), size);
	return 0;
}

static uint64_t initial_value(const struct place *place)
{
	const struct image *image = &place->module->image;
	uint64_t address = place->offsets[0];
	bool thread_local = place->thread_local;

	for (unsigned int i = 1; i <= place->nr_pointers; i++, thread_local = false)
		address = read_file(image, thread_local, address, image->word) + place->offsets[i];
	return read_file(image, thread_local, address, type_size(place->type));
}

/* Whether to try again. Exits after a failure. */
static bool waits(enum cond_result result, struct program *target)
{
	static char said[256];

	if (result > COND_OK)
		exit(result);
	if (result == COND_OK)
		return false;
	if (strcmp(said, program_wait_reason(target))) {
		snprintf(said, sizeof(said), "%s", program_wait_reason(target));
		notice("waiting: %s", said);
	}
	usleep(1000);
	program_refresh(target);
	return true;
}

static uint64_t live_value(const struct cond *cond, struct program *target,
			   uint64_t thread_pointer)
{
	struct varwatch_attr attr = {};
	unsigned char bytes[8];
	uint64_t address;

	while (waits(cond_bind(cond, target, thread_pointer, &attr), target))
		;
	address = attr.addr;
	for (unsigned int i = 0; i < attr.nr_pointers; i++) {
		if (address % attr.pointer_size ||
		    !process_read(target, address, bytes, attr.pointer_size))
			die(EXIT_FAILURE, "cannot read a pointer to '%s'", cond_name(cond));
		address = image_decode(&target->modules->image, bytes, attr.pointer_size) +
			  attr.offsets[i];
	}
	if (address % type_size(attr.type) ||
	    !process_read(target, address, bytes, type_size(attr.type)))
		die(EXIT_FAILURE, "cannot read '%s'", cond_name(cond));
	return image_decode(&target->modules->image, bytes, type_size(attr.type));
}

int main(int argc, char **argv)
{
	struct cond_list parsed = {}, resolved = {};
	struct program *target = NULL;
	bool live = argc == 4;

	if (argc < 3 || cond_parse_file(&parsed, argv[1]))
		return EXIT_USAGE;
	if (live)
		target = program_open_process(atoi(argv[2]));
	else
		program_open_file(argv[2], "", &target);
	if (!target)
		return EXIT_FAILURE;

	for (size_t i = 0; i < parsed.count; i++)
		while (waits(cond_resolve(parsed.items[i], target, &resolved), target))
			;
	for (size_t i = 0; i < resolved.count; i++) {
		const struct cond *cond = resolved.items[i];

		print_value(cond, live ? live_value(cond, target, strtoull(argv[3], NULL, 16)) :
				  initial_value(&cond->bindings[0].place));
	}
	cond_list_free(&parsed);
	cond_list_free(&resolved);
	program_close(target);
	return EXIT_SUCCESS;
}

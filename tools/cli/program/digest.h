/* SPDX-License-Identifier: GPL-2.0 */
/* Recognising an ELF file that has no build ID, whether or not it has been stripped. */
#ifndef VARWATCH_PROGRAM_DIGEST_H
#define VARWATCH_PROGRAM_DIGEST_H

#include <stdbool.h>
#include <stdint.h>

struct image;

/**
 * struct digest - stands in for the build ID of a file that has none
 * @start: the first address that @loaded covers
 * @size: how many bytes it covers; 0 if the recorder could not read the file
 * @loaded: a hash of the code, and of the constants after it
 * @globals: of the global functions in the symbol table, or 0 if it has none
 * @locals: likewise, of the local ones
 * @lines: of the line table, or 0 if there is none
 */
struct digest {
	uint64_t start;
	uint64_t size;
	uint64_t loaded;
	uint64_t globals;
	uint64_t locals;
	uint64_t lines;
};

void digest_image(const struct image *image, struct digest *digest);
/* Whether @image is the file that @digest was taken of, or a copy with more or fewer symbols */
bool digest_matches(const struct image *image, const struct digest *digest);

#endif

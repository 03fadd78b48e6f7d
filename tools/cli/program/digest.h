/* SPDX-License-Identifier: GPL-2.0 */
/* Recognising an ELF file that has no build ID, whether or not it has been stripped. */
#ifndef VARWATCH_DIGEST_H
#define VARWATCH_DIGEST_H

#include "record/event.h"

struct image;

void digest_image(const struct image *image, struct digest *digest);
/* Whether @image is the file that @digest was taken of, or a copy with more or fewer symbols */
bool digest_matches(const struct image *image, const struct digest *digest);

#endif /* VARWATCH_DIGEST_H */

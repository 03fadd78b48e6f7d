/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VARWATCH_FORMAT_HTML_H
#define VARWATCH_FORMAT_HTML_H

#include "format.h"

/* html_page.c: all that comes before the events, and after them */
extern const char html_page_start[], html_page_end[];

/* html_plot.c: a watch's history as inline SVG */
void put_plot(FILE *f, const struct hit *hit);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The forms of debug information that libdw does not just read. */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dwarf_info.h"
#include "dwarf_search.h"

#define COMPRESSED_WITH_ZSTD	2	/* ELFCOMPRESS_ZSTD */

static Elf_Scn *find_section(Elf *elf, const char *wanted)
{
	Elf_Scn *section = NULL;
	const char *name;
	GElf_Shdr head;

	while (elf && (name = next_elf_section(elf, &section, &head)))
		if (!strcmp(name, wanted))
			return section;
	return NULL;
}

static bool is_zstd(Elf *elf)
{
	Elf_Scn *section = find_section(elf, ".debug_info");
	GElf_Chdr head;

	return section && gelf_getchdr(section, &head) && head.ch_type == COMPRESSED_WITH_ZSTD;
}

static bool file_is_zstd(const char *path)
{
	struct image image;
	bool is;
	Elf *elf;

	if (!path || image_open(&image, path))
		return false;
	elf = elf_begin(image.fd, ELF_C_READ_MMAP, NULL);
	is = is_zstd(elf);
	elf_end(elf);
	image_close(&image);
	return is;
}

static const char *missing_dwo(Dwarf *dwarf)
{
	Dwarf_Attribute attr;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die, split;
	uint8_t type;

	while (!dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, &split))
		if (type == DW_UT_skeleton && !split.addr)
			return dwarf_formstring(dwarf_attr(&die, DW_AT_dwo_name, &attr) ?:
						dwarf_attr(&die, DW_AT_GNU_dwo_name, &attr));
	return NULL;
}

static char *split_problem(const char *path, const char *dwo)
{
	char *package = xasprintf("%s.dwp", path), *problem;

	if (access(package, F_OK))
		problem = xasprintf("its debug information is split, and %s is missing", dwo);
	else
		problem = xasprintf("libdw %s cannot read %s; that takes %s", dwfl_version(NULL),
				    package, "elfutils 0.191, or else the .dwo files");
	free(package);
	return problem;
}

char *find_debug_problem(const char *path, Dwfl_Module *module)
{
	const char *debug_file = NULL, *name;
	const void *id;
	Dwarf_CU *unit;
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);

	dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_file);
	if ((!dwarf || dwarf_get_units(dwarf, NULL, &unit, NULL, NULL, NULL, NULL)) &&
	    (file_is_zstd(path) || file_is_zstd(debug_file)))
		return xasprintf("libdw %s cannot read sections compressed with zstd; %s",
				 dwfl_version(NULL),
				 "that takes elfutils 0.189, or 'objcopy --decompress-debug-sections'");
	if (!dwarf)
		return NULL;
	name = missing_dwo(dwarf);
	if (name)
		return split_problem(path, name);
	if (dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) > 0 && !dwarf_getalt(dwarf))
		return xasprintf("dwz has moved a part of it to %s, which is missing", name);
	return NULL;
}

/* Returns -1 on failure. */
static int memory_file(const void *bytes, size_t size)
{
	const int fd = bytes ? memfd_create("debugdata", MFD_CLOEXEC) : -1;

	if (fd >= 0 && write_all(fd, bytes, size))
		out_of_memory();
	return fd;
}

/* The section is an ELF file that is compressed with xz, which libdw undoes. */
void open_mini_debug_info(Dwfl_Module *module, struct image *image)
{
	Dwarf_Addr bias;
	Elf_Scn *section = find_section(dwfl_module_getelf(module, &bias), ".gnu_debugdata");
	Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;
	const int packed = data ? memory_file(data->d_buf, data->d_size) : -1;
	Elf *elf = packed >= 0 ? dwelf_elf_begin(packed) : NULL;
	size_t size = 0;
	const char *bytes = elf ? elf_rawfile(elf, &size) : NULL;
	const int fd = memory_file(bytes, size);
	char path[32];

	if (fd >= 0) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		image_open(image, path);
		close(fd);
	}
	elf_end(elf);
	if (packed >= 0)
		close(packed);
}

// SPDX-License-Identifier: GPL-2.0
/* Named constants: those of the C standard for the target, the program's macros, and sizes. */
#include <asm-generic/errno.h>
#include <elf.h>
#include <search.h>
#include <string.h>

#include "base/path.h"
#include "expression.h"

#define E(name) \
	[E##name] = "E" #name

/* Up to ERANGE, Linux numbers these alike everywhere; the rest on all but a few processors. */
static const char *const errors[] = {
	E(PERM), E(NOENT), E(SRCH), E(INTR), E(IO), E(NXIO), E(2BIG), E(NOEXEC), E(BADF), E(CHILD),
	E(AGAIN), E(NOMEM), E(ACCES), E(FAULT), E(NOTBLK), E(BUSY), E(EXIST), E(XDEV), E(NODEV),
	E(NOTDIR), E(ISDIR), E(INVAL), E(NFILE), E(MFILE), E(NOTTY), E(TXTBSY), E(FBIG), E(NOSPC),
	E(SPIPE), E(ROFS), E(MLINK), E(PIPE), E(DOM), E(RANGE), E(DEADLK), E(NAMETOOLONG), E(NOLCK),
	E(NOSYS), E(NOTEMPTY), E(LOOP), E(NOMSG), E(IDRM), E(CHRNG), E(L2NSYNC), E(L3HLT), E(L3RST),
	E(LNRNG), E(UNATCH), E(NOCSI), E(L2HLT), E(BADE), E(BADR), E(XFULL), E(NOANO), E(BADRQC),
	E(BADSLT), E(BFONT), E(NOSTR), E(NODATA), E(TIME), E(NOSR), E(NONET), E(NOPKG), E(REMOTE),
	E(NOLINK), E(ADV), E(SRMNT), E(COMM), E(PROTO), E(MULTIHOP), E(DOTDOT), E(BADMSG),
	E(OVERFLOW), E(NOTUNIQ), E(BADFD), E(REMCHG), E(LIBACC), E(LIBBAD), E(LIBSCN), E(LIBMAX),
	E(LIBEXEC), E(ILSEQ), E(RESTART), E(STRPIPE), E(USERS), E(NOTSOCK), E(DESTADDRREQ),
	E(MSGSIZE), E(PROTOTYPE), E(NOPROTOOPT), E(PROTONOSUPPORT), E(SOCKTNOSUPPORT), E(OPNOTSUPP),
	E(PFNOSUPPORT), E(AFNOSUPPORT), E(ADDRINUSE), E(ADDRNOTAVAIL), E(NETDOWN), E(NETUNREACH),
	E(NETRESET), E(CONNABORTED), E(CONNRESET), E(NOBUFS), E(ISCONN), E(NOTCONN), E(SHUTDOWN),
	E(TOOMANYREFS), E(TIMEDOUT), E(CONNREFUSED), E(HOSTDOWN), E(HOSTUNREACH), E(ALREADY),
	E(INPROGRESS), E(STALE), E(UCLEAN), E(NOTNAM), E(NAVAIL), E(ISNAM), E(REMOTEIO), E(DQUOT),
	E(NOMEDIUM), E(MEDIUMTYPE), E(CANCELED), E(NOKEY), E(KEYEXPIRED), E(KEYREVOKED),
	E(KEYREJECTED), E(OWNERDEAD), E(NOTRECOVERABLE), E(RFKILL), E(HWPOISON),
};

static bool find_error(unsigned int machine, const char *name, struct node *node)
{
	const bool is_odd = machine == EM_MIPS || machine == EM_SPARCV9 || machine == EM_PARISC;

	name = !strcmp(name, "EWOULDBLOCK") ? "EAGAIN" :
	       !strcmp(name, "ENOTSUP") ? "EOPNOTSUPP" : name;
	for (size_t i = 0; i < (is_odd ? ERANGE + 1 : ARRAY_SIZE(errors)); i++) {
		if (errors[i] && !strcmp(errors[i], name)) {
			set_integer(node, i, VARWATCH_S32);
			return true;
		}
	}
	return false;
}

/* Each has a _MIN and a _MAX, and with a U in front a _MAX. */
static const struct {
	const char *name;
	struct written_type type;
} limits[] = {
	{ "CHAR", { .size = 1, .is_plain_char = true } }, { "SCHAR", { .size = 1 } },
	{ "SHRT", { .size = 2 } }, { "INT", { .size = 4 } }, { "LONG", { .size = 0 } },
	{ "LLONG", { .size = 8 } }, { "INT8", { .size = 1 } }, { "INT16", { .size = 2 } },
	{ "INT32", { .size = 4 } }, { "INT64", { .size = 8 } }, { "INT_LEAST8", { .size = 1 } },
	{ "INT_LEAST16", { .size = 2 } }, { "INT_LEAST32", { .size = 4 } },
	{ "INT_LEAST64", { .size = 8 } }, { "INTMAX", { .size = 8 } }, { "INTPTR", { .size = 0 } },
	{ "PTRDIFF", { .size = 0 } }, { "SSIZE", { .size = 0 } }, { "SIG_ATOMIC", { .size = 4 } },
	{ "SIZE", { .size = 0, .is_unsigned = true } },
};

static bool find_limit(const struct program *target, const char *name, struct node *node)
{
	const bool is_unsigned = *name == 'U';

	name += is_unsigned;
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		const size_t len = strlen(limits[i].name);
		uint8_t type = cast_type(target, limits[i].type);
		uint64_t max;

		if (strncmp(name, limits[i].name, len) ||
		    (strcmp(name + len, "_MAX") && (is_unsigned || strcmp(name + len, "_MIN"))))
			continue;
		type -= is_unsigned && is_signed(type);
		max = UINT64_MAX >> (64 - 8 * type_size(type) + is_signed(type));
		set_integer(node, name[len + 2] == 'A' ? max : is_signed(type) ? ~max : 0, type);
		return true;
	}
	return false;
}

bool find_standard_constant(const struct program *target, const char *name, struct node *node)
{
	static const struct {
		const char *name;
		int value;
	} others[] = {
		{ "CHAR_BIT", 8 }, { "PATH_MAX", 4096 }, { "NAME_MAX", 255 }, { "PIPE_BUF", 4096 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		if (!strcmp(name, others[i].name)) {
			set_integer(node, others[i].value, VARWATCH_S32);
			return true;
		}
	}
	return find_limit(target, name, node) ||
	       find_error(target->modules->image.machine, name, node);
}

uint64_t size_of_type(struct program *target, const char *name, bool is_tag)
{
	const enum index_kind kind = is_tag ? INDEX_TYPES : INDEX_ALIASES;
	Dwarf_Word size = 0, other;
	Dwarf_Die die;

	table_for_each_match(entry, debug_index(target->modules, kind), last_component(name)) {
		debug_entry_die(target->modules, entry, &die);
		if (!die_match_name(&die, name) || dwarf_aggregate_size(&die, &other))
			continue;
		if (size && size != other)
			return 0;
		size = other;
	}
	return size;
}

struct macro_search {
	const char *name;
	Dwarf *dwarf;
	void *imported;		/* the offsets of the lists that have been read */
	const char *found[2];	/* the first definition, and one that differs */
};

static int compare_offsets(const void *a, const void *b)
{
	return compare((uintptr_t)a, (uintptr_t)b);
}

static int visit_macro(Dwarf_Macro *macro, void *data)
{
	struct macro_search *search = data;
	const size_t len = strlen(search->name);
	unsigned int opcode;
	const char *text;
	Dwarf_Word offset;

	dwarf_macro_opcode(macro, &opcode);
	if (opcode == DW_MACRO_import && !dwarf_macro_param1(macro, &offset)) {
		const void *key = (const void *)(uintptr_t)offset;

		if (!tfind(key, &search->imported, compare_offsets)) {
			allocated(tsearch(key, &search->imported, compare_offsets));
			dwarf_getmacros_off(search->dwarf, offset, visit_macro, search,
					    DWARF_GETMACROS_START);
		}
	} else if ((opcode == DW_MACRO_define || opcode == DW_MACRO_define_strp ||
		    opcode == DW_MACRO_define_strx || opcode == DW_MACRO_define_sup) &&
		   !dwarf_macro_param2(macro, NULL, &text) && text &&
		   !strncmp(text, search->name, len) && text[len] == ' ') {
		text += len + 1;
		if (!search->found[0] || strcmp(search->found[0], text))
			search->found[!!search->found[0]] = text;
	}
	return DWARF_CB_OK;
}

static void keep_offset(void *key)
{
	(void)key;
}

static void search_macros(struct macro_search *search)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	while (!dwarf_get_units(search->dwarf, unit, &unit, NULL, NULL, &die, NULL))
		dwarf_getmacros(&die, visit_macro, search, DWARF_GETMACROS_START);
	tdestroy(search->imported, keep_offset);
	search->imported = NULL;
}

/* The program's macros hide those of its libraries. */
enum cond_result find_macro(struct program *target, const struct node *node, const char **text)
{
	struct macro_search search = { .name = node->variable->name };

	for_each_module(module, target) {
		if (search.found[0] || !module_open(module) ||
		    (!module_is_program(module) && is_runtime_library(module->name)))
			continue;
		search.dwarf = debug_dwarf(module);
		if (search.dwarf)
			search_macros(&search);
	}
	*text = search.found[0];
	if (!search.found[1])
		return COND_OK;
	return refuse_node(node, "the macro '%s' is ambiguous: it is defined as both %s and %s",
			   search.name, search.found[0], search.found[1]);
}

/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM varwatch

#if !defined(_TRACE_VARWATCH_H) || defined(TRACE_HEADER_MULTI_READ)
#define _TRACE_VARWATCH_H

#include <linux/tracepoint.h>
#include <uapi/linux/varwatch.h>

DECLARE_EVENT_CLASS(varwatch_value,
		    TP_PROTO(const char *name, pid_t tgid, u32 id, u8 type, u64 value),
		    TP_ARGS(name, tgid, id, type, value),

		    TP_STRUCT__entry(__array(char, name, VARWATCH_NAME_LEN)
				     __field(s64, value)
				     __field(pid_t, tgid)
				     __field(u32, id)
				     __field(u8, type)),

		    /* A name must not be able to start a line of the trace. */
		    TP_fast_assign(strscpy_pad(__entry->name, name, VARWATCH_NAME_LEN);
				   strreplace(__entry->name, '\n', '?');
				   __entry->value = value;
				   __entry->tgid = tgid;
				   __entry->id = id;
				   __entry->type = type;),

		    TP_printk("name=%s tgid=%d id=%u type=%u value=%lld", __entry->name,
			      __entry->tgid, __entry->id, __entry->type, __entry->value));

/* Every readable sample. While it is on, no sample takes the fast path. */
DEFINE_EVENT(varwatch_value, varwatch_sample,
	     TP_PROTO(const char *name, pid_t tgid, u32 id, u8 type, u64 value),
	     TP_ARGS(name, tgid, id, type, value));

/* A watch fires: in the interrupt that took the sample, before the snapshot. */
DEFINE_EVENT(varwatch_value, varwatch_trigger,
	     TP_PROTO(const char *name, pid_t tgid, u32 id, u8 type, u64 value),
	     TP_ARGS(name, tgid, id, type, value));

#endif /* _TRACE_VARWATCH_H */

#include <trace/define_trace.h>

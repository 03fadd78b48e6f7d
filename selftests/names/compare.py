# SPDX-License-Identifier: GPL-2.0
"""Run by gdb for languages.sh: compares the JSON Lines in the file "printed" with gdb's values."""

import json
import math
import struct

import gdb


def unwrapped(value):
    """gdb does not see through an atomic or a struct of one member."""
    while value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        fields = value.type.strip_typedefs().fields()
        value = value[next(field for field in fields if hasattr(field, "bitpos"))]
    return value


def is_same(ours, theirs):
    kind = theirs.type.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_FLT:
        form = "f" if kind.sizeof == 4 else "d"
        if math.isnan(float(theirs)):
            return ours == "NaN"
        return struct.pack(form, float(ours)) == struct.pack(form, float(theirs))
    if isinstance(ours, str):
        text = theirs.string(encoding="utf-8", errors="replace")
        return text[:40].replace("\ufffd", "") == ours[:40].replace("\ufffd", "")
    return int(theirs) == (ours or 0)


def is_mistaken(name):
    """For a function's static, gdb takes a file's static of the same name."""
    scope, _, last = name.rpartition("::")
    function = gdb.lookup_static_symbol(scope) or gdb.lookup_global_symbol(scope)
    return function and function.is_function and gdb.lookup_static_symbol(last)


def verdict(line):
    try:
        theirs = unwrapped(gdb.parse_and_eval(line["expression"]))
        if is_same(line["value"], theirs):
            return "agrees"
        return "unknown" if is_mistaken(line["expression"]) else "differs"
    except (gdb.error, StopIteration):
        return "unknown"


with open("printed", encoding="utf-8") as printed:
    for line in map(json.loads, printed):
        print(f"{verdict(line)}: {line['expression']} = {json.dumps(line['value'])}")

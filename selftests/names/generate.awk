# SPDX-License-Identifier: GPL-2.0
#
# usage: awk -v seed=N -v count=N -f generate.awk
#
# Writes a C program that prints random expressions as "EXPRESSION => VALUE", and waits. Casts
# keep them clear of where varwatch differs from C: an int that overflows, and mixed signs.

function pick(list, items) {
	return items[1 + int(rand() * split(list, items, ","))]
}

function cast(depth) {
	return "(" pick("unsigned char,short,unsigned,long,unsigned long") ")(" term(depth) ")"
}

function term(depth, choice) {
	choice = depth-- ? rand() : 1
	if (choice < 0.3)
		return cast(depth) " " pick("+,-,*,&,|,^") " " cast(depth)
	if (choice < 0.4)
		return cast(depth) " " pick("/,%") " (" cast(depth) " | 1)"
	if (choice < 0.5)
		return cast(depth) " " pick("<<,>>") " (" cast(depth) " & 15)"
	if (choice < 0.6)
		return "(long)(" term(depth) ") " pick("<,<=,>,>=,==,!=") " (long)(" term(depth) ")"
	if (choice < 0.7)
		return "(" term(depth) ") " pick("&&,||") " (" term(depth) ")"
	if (choice < 0.8)
		return pick("-,~,!") cast(depth)
	if (choice < 0.9)
		return "u" " " pick("+,*,-") " s " pick("+,*,/,-") " 3 " pick("+,|,^,%") " " pick("l,c,b.x")
	return pick("c,s,i,u,l,z,b.x,b.y,0,1,7,-3,0x80000000,4000000000,5u")
}

BEGIN {
	srand(seed)
	print "#include <stdio.h>\n#include <unistd.h>"
	print "signed char c = -100; unsigned short s = 60000; int i = -2000000000, up = 1;"
	print "unsigned u = 4000000001; long l = -5000000003; unsigned long z = -7;"
	print "struct { int x : 5; unsigned y : 31; } b = { -9, 2000000000 };"
	print "#define SHOW(e) printf(\"%s => %d\\n\", #e, e)"
	print "int main(void) {"
	while (count--)
		print "SHOW((int)((long)(" term(3) ") % 1000003));"
	print "puts(\"worker\"); fflush(stdout); for (;;) pause(); }"
}

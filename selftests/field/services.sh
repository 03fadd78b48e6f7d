#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
#
# usage: selftests/field/services.sh [systemd | busybox]
#
# The shipped services guard Debian's nginx through a reload, a worker's crash and a restart:
# the unit in a guest that boots systemd, and the init script under BusyBox's init on arm.

# shellcheck source=selftests/field/lib.sh
. "$(dirname "$0")/lib.sh"

ROOTS=$CACHE/root

# unpack_debian NAME MMDEBSTRAP-OPTION...: into ./root, with nginx and its conditions
unpack_debian() {
	tarball=$ROOTS/$1.tar
	shift
	if [ ! -f "$tarball" ]; then
		mkdir -p "$ROOTS"
		mmdebstrap --quiet --format=tar "$@" bookworm "$tarball.new"
		mv "$tarball.new" "$tarball"
	fi
	mkdir root
	tar -C root --exclude='./dev/*' --exclude=./usr/share/doc --exclude=./usr/share/locale \
		-xf "$tarball"
	mkdir -p root/etc/varwatch root/etc/default root/var/lib/varwatch/sent root/var/log/nginx
	cp "$TOP"/selftests/field/script.sh "$TOP"/selftests/field/nginx.sh root
	cat >root/etc/nginx/nginx.conf <<-'EOF'
		user nobody nogroup;
		worker_processes 2;
		pid /run/nginx.pid;
		events { }
		http { server { listen 80; } }
	EOF
	echo 'u32@ngx_stat_active->0 > 2' >root/etc/varwatch/nginx.conf
	cat >root/etc/default/varwatch <<-'EOF'
		EXEC='cp "$VARWATCH_CAPTURE" /var/lib/varwatch/sent/'
	EOF
}

# assert_guarded LATER-EVENTS
assert_guarded() {
	spool=root/var/lib/varwatch/nginx
	assert_eq "$(in_captures .event "$spool"/*)" "trigger trigger crash trigger $1"
	assert_eq "$(in_captures 'select(.event == "crash") | .pid, .signal, (.watches | length),
		any(.tasks[].user_stack[]?; .symbol == "ngx_process_events_and_timers")' "$spool"/*)" \
		"$(cat root/crashed) 11 1 true"
	diff -r -x .pstore "$spool" root/var/lib/varwatch/sent
	assert_grep 'Crash in nginx.* see /var/lib/varwatch/nginx/00000003-crash' root/syslog
	varwatch triage --format html --sysroot root root/var/lib/varwatch/nginx >triage.html
	assert_grep ngx_stat_active triage.html
	assert_grep SIGSEGV triage.html
}

systemd() {
	unpack_debian systemd --variant=essential --include=systemd-sysv,dbus,nginx,libdw1,procps
	units=root/etc/systemd/system
	cp "$BUILD/varwatch" root/usr/local/bin
	cp "$TOP/tools/integration/systemd/varwatch@.service" "$units"
	cat >"$units"/test.service <<-'EOF'
		[Unit]
		After=nginx.service varwatch@nginx.service
		[Service]
		ExecStart=/nginx.sh
		[Install]
		WantedBy=multi-user.target
	EOF
	# As the manual has it
	mkdir "$units"/nginx.service.d
	printf '[Unit]\nWants=varwatch@nginx.service\nAfter=varwatch@nginx.service\n' \
		>"$units"/nginx.service.d/varwatch.conf
	systemctl --root=root enable varwatch@nginx test
	# The guest is slow, has no udev, and cannot keep a journal on 9p.
	systemctl --root=root mask getty.target timers.target
	echo DefaultTimeoutStartSec=600 >>root/etc/systemd/system.conf
	rm -r root/var/log/journal
	boot x86_64 root /sbin/init "$RAMOOPS ramoops.pmsg_size=65536 rw systemd.show_status=0"
	# The last trigger is recovered once for each process.
	assert_guarded "trigger trigger trigger"
	assert_eq "$(in_captures .recovered "$spool"/*)" "null null null null true true true"
}

busybox() {
	unpack_debian arm --variant=extract --architectures=armhf --include=nginx
	mkdir -p root/etc/init.d
	ln -sfn /run root/var/run
	cp "$BUILD/arm/varwatch" root/usr/bin
	cp "$TOP/tools/integration/busybox/S90varwatch" root/etc/init.d
	printf 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:\n' >root/etc/passwd
	printf 'root:x:0:\nnogroup:x:65534:\n' >root/etc/group
	cat >root/etc/inittab <<-'EOF'
		::sysinit:/bin/busybox --install -s /bin
		::sysinit:/bin/ip link set lo up
		::sysinit:/bin/syslogd -O /syslog
		::wait:/etc/init.d/S90varwatch start
		::wait:/usr/sbin/nginx
		::once:/nginx.sh
	EOF
	boot arm root "/bin/busybox init" ""
	assert_guarded trigger
}

[ "$1" = busybox ] || check "the unit guards nginx under systemd, and through a panic" systemd
[ "$1" = systemd ] || check "the init script guards nginx under BusyBox on arm" busybox
finish

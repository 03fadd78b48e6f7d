# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=sh disable=SC2034
#
# Guests that have an init of their own and may reboot, which those of tools/vm/run cannot.

# shellcheck source=selftests/lib.sh
. "$(dirname "$0")/../lib.sh"

KERNEL=${KERNEL:-6.1}
CACHE=${VARWATCH_CACHE:-$HOME/.cache/varwatch}
RAMOOPS="memmap=1M\$0x8000000 ramoops.mem_address=0x8000000 ramoops.mem_size=0x100000"

# boot ARCH ROOT INIT PARAMETERS: run INIT in the directory ROOT, through any number of resets,
# until it powers off. ROOT gets a BusyBox, and the kernel log goes to ROOT.console.
boot() {
	image=$CACHE/image/$KERNEL-$1-default
	[ "$VARWATCH_PREBUILT" ] || image=$("$TOP/tools/vm/kernel" --kernel "$KERNEL" --arch "$1")
	mkdir -p initramfs/root "$2/bin" "$2/dev" "$2/proc" "$2/sys" "$2/run" "$2/tmp"
	install "$("$TOP/tools/vm/busybox" "$1")" initramfs/busybox
	install initramfs/busybox "$2/bin/busybox"
	cat >initramfs/init <<-EOF
		#!/busybox sh
		/busybox mount -t 9p -o trans=virtio,msize=512000,cache=mmap root /root
		/busybox mount -t devtmpfs dev /root/dev
		/busybox mount -t proc proc /root/proc
		/busybox mount -t sysfs sys /root/sys
		/busybox mount -t tmpfs run /root/run
		exec /busybox switch_root -c /dev/console /root $3
	EOF
	chmod +x initramfs/init
	(cd initramfs && find . | cpio --quiet -o -H newc -R 0:0) >initramfs.cpio

	case $1 in
	x86_64)
		machine="qemu-system-x86_64 -machine q35,sata=off,smbus=off -cpu max -device i6300esb"
		bus=pci parameters="console=ttyS0 tsc=reliable no_timer_check"
		;;
	arm)
		machine="qemu-system-arm -machine virt,highmem=off -cpu cortex-a15"
		bus=device parameters="console=ttyAMA0"
		;;
	esac
	# shellcheck disable=SC2086
	timeout "${BOOT_TIMEOUT:-1800}" $machine -accel tcg -smp 2 -m 512 -nodefaults -display none \
		-nic none -serial "file:$2.console" -kernel "$image" -initrd initramfs.cpio \
		-append "$parameters panic=-1 oops=panic norandmaps $4" \
		-fsdev "local,id=root,path=$2,security_model=none" \
		-device "virtio-9p-$bus,fsdev=root,mount_tag=root" </dev/null ||
		fail "the guest did not power off: $(cat "$2/log"; tail -n 40 "$2.console")"
	# The tests cause panics of their own, in this way alone.
	grep -av 'sysrq triggered crash' "$2.console" >"$2.log"
	! grep -aE -f "$TOP/selftests/kernel-faults" "$2.log" || fail "$(cat "$2.log")"
	[ -e "$2/passed" ] || fail "the guest's script failed: $(cat "$2/log"; tail -n 40 "$2.log")"
}

# in_captures FILTER CAPTURE...: what jq's FILTER makes of their events, on one line.
in_captures() {
	filter=$1
	shift
	cat "$@" | varwatch report --json --sysroot root - | jq -r "$filter | tostring" | paste -sd ' '
}

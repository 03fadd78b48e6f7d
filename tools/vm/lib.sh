# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Shared by the scripts that unpack, build and boot kernels. The cache holds:
#
#   debian/             what has been fetched from Debian, and not installed
#   source/VERSION/     an unpatched tree, never written to once it is unpacked
#   build/TARGET/src/   hard links to that tree, with the series applied
#   build/TARGET/obj/   its O= directory
#   image/TARGET        the last kernel that built, replaced atomically
#
# A TARGET is VERSION-ARCH-PROFILE. Each has its own lock and its own view of
# the sources, so one can be rebuilt while another is half way through.

set -euo pipefail
shopt -s inherit_errexit

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
CACHE=$(realpath -m "${VARWATCH_CACHE:-$HOME/.cache/varwatch}")
JOBS=${VARWATCH_JOBS:-$(nproc)}

# A calling make must not pass its variables or its job server to Kbuild.
unset MAKEFLAGS MFLAGS MAKELEVEL

kernel=6.12 arch=x86_64 profile=default

# shellcheck source=tools/vm/source.sh
. "$TOP/tools/vm/source.sh"

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit "${FAILURE:-1}"
}

bad_usage() {
	say "$*; see --help"
	exit 2
}

# Print the calling script's opening comment.
show_help() {
	sed -n '4,/^$/s/^# \?//p' "$0"
	exit 0
}

digest() {
	sha256sum | cut -c1-16
}

# stamped FILE VALUE: whether FILE holds VALUE.
stamped() {
	[[ -f $1 && $(<"$1") == "$2" ]]
}

# lock FD PATH: hold PATH's lock until FD is closed.
lock() {
	mkdir -p "${2%/*}"
	eval "exec $1>\"\$2.lock\""
	flock -n "$1" && return
	say "waiting for another run that is using $2"
	flock "$1"
}

# Print the address of the mirror from which this system gets Debian 12.
debian_mirror() {
	# shellcheck disable=SC2016
	apt-get indextargets --no-release-info --format '$(REPO_URI)' \
		'Release: bookworm' 'Component: main' | sed -n 1p | grep . ||
		die "apt has no Debian 12 mirror"
}

# Check $kernel, $arch and $profile, and set what follows from them.
select_target() {
	select_kernel
	case $arch in
	x86_64) karch=x86_64 cross='' boot=arch/x86/boot/bzImage ;;
	arm64) karch=arm64 cross=aarch64-linux-gnu- boot=arch/arm64/boot/Image ;;
	arm) karch=arm cross=arm-linux-gnueabihf- boot=arch/arm/boot/zImage ;;
	ppc) karch=powerpc cross=powerpc-linux-gnu- boot=vmlinux ;;
	riscv64) karch=riscv cross=riscv64-linux-gnu- boot=arch/riscv/boot/Image ;;
	mips) karch=mips cross=mipsel-linux-gnu- boot=vmlinux ;;
	*) bad_usage "no architecture '$arch': use x86_64, arm64, arm, ppc, riscv64 or mips" ;;
	esac
	case $profile in
	default) ;;
	debug | rt | bench | bench-off | gcov | kcsan)
		[[ $arch == x86_64 ]] || bad_usage "the $profile profile is for x86_64 only"
		;;
	64k) [[ $arch == arm64 ]] || bad_usage "the $profile profile is for arm64 only" ;;
	*) bad_usage "no profile '$profile': use default, debug, rt, bench, bench-off, gcov, kcsan or 64k" ;;
	esac

	[[ $profile-$kernel != rt-6.1 || ${KERNEL_SRC:-} ]] ||
		bad_usage "Linux 6.1 has no PREEMPT_RT: use --kernel 6.12"
	target=$version-$arch-$profile
	image=$CACHE/image/$target
}

# kmake DIR ARG...: run Kbuild on DIR/src, with its output in DIR/obj.
kmake() {
	env -u CFLAGS -u LDFLAGS -u CC \
		KBUILD_BUILD_USER=varwatch KBUILD_BUILD_HOST=varwatch KBUILD_BUILD_VERSION=1 \
		make -C "$1/src" O="$1/obj" ARCH="$karch" CROSS_COMPILE="$cross" -j"$JOBS" "${@:2}"
}

# Print the target's options, each once: a later fragment overrides an earlier.
target_options() {
	local names=(common "$arch") files=("$TOP/Kconfig.fragment") name

	case $arch-$profile in
	*-bench*) names+=(bench "bench-$kernel") ;;
	x86_64-*) names+=(features) ;;
	arm64-default) names+=(features features-arm64) ;;
	esac
	for name in "${names[@]}" "$profile" "$profile-$kernel"; do
		[[ ! -f $TOP/tools/vm/config/$name.config ]] ||
			files+=("$TOP/tools/vm/config/$name.config")
	done
	merge_options "${files[@]}"
}

merge_options() {
	awk 'match($0, /^(# )?CONFIG_[A-Za-z0-9_]+/) {
		name = substr($0, 1, RLENGTH); sub(/^# /, "", name); line[name] = $0
	} END { for (name in line) print line[name] }' "$@" | sort
}

# configure DIR OPTIONS: allnoconfig plus OPTIONS, all of which must survive.
configure() {
	local lost

	echo "$2" >"$1/options"
	kmake "$1" -s KCONFIG_ALLCONFIG="$1/options" allnoconfig >&2
	lost=$(awk 'NR == FNR { have[$0]; split($0, f, "="); set[f[1]]; next }
		/^#/ ? $2 in set : !($0 in have)' "$1/obj/.config" "$1/options")
	[[ $lost ]] || return 0
	say "Kconfig did not keep these options for $target:"$'\n'"$lost"
	# The fragments are tuned to Debian's trees; another may lack an option.
	[[ ${KERNEL_SRC:-} && $lost != *VARWATCH* ]] || die "check their dependencies"
}

# own_objects DIR: the series' own objects that the configuration in DIR builds.
own_objects() {
	grep -qx CONFIG_VARWATCH=y "$1/obj/.config" || return 0
	echo kernel/varwatch.o
	# shellcheck disable=SC2016
	make -s -f "$1/obj/.config" -f "$1/src/kernel/varwatch/Makefile" \
		--eval 'list: ; @printf "kernel/varwatch/%s\n" $(obj-y)' list
}

# build_user ARCH GOAL...: build user space for a guest, and set $build.
build_user() {
	local settings=(BUILD="build/$1" STATIC=1 WITH_DWARF=0) path=$PATH

	case $1 in
	x86_64) settings=(BUILD=build) ;;
	arm64-debian) settings=(BUILD="build/$1") path=$("$TOP/tools/vm/debian" arm64)/bin-host:$PATH ;;
	i386) settings+=(CROSS_COMPILE=i686-linux-gnu-) ;;
	arm) settings+=(CROSS_COMPILE=arm-linux-gnueabihf-) ;;
	*) settings+=(CROSS_COMPILE="$cross") ;;
	esac
	build=$TOP/${settings[0]#*=}
	(
		lock 7 "$build/make"
		[[ $1 == x86_64 ]] || unset CC CFLAGS LDFLAGS
		PATH=$path make -s -C "$TOP" -j"$JOBS" "${settings[@]}" "${@:2}" >&2
	)
}

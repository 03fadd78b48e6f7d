# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Shared by the scripts that unpack, build and boot kernels. The cache holds:
#
#   debian/             the tarballs of the oldest point releases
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

tree_version() {
	sed -n 's/^\(VERSION\|PATCHLEVEL\) = //p' "$1/Makefile" | paste -sd.
}

# Check $kernel, $arch and $profile, and set what follows from them.
select_target() {
	case $kernel in
	6.1 | 6.12 | 6.1-oldest | 6.12-oldest) ;;
	*) bad_usage "no kernel '$kernel': use 6.12, 6.1, 6.12-oldest or 6.1-oldest, or set KERNEL_SRC" ;;
	esac
	case $arch in
	x86_64) karch=x86_64 cross='' boot=arch/x86/boot/bzImage ;;
	arm64) karch=arm64 cross=aarch64-linux-gnu- boot=arch/arm64/boot/Image ;;
	arm) karch=arm cross=arm-linux-gnueabihf- boot=arch/arm/boot/zImage ;;
	ppc) karch=powerpc cross=powerpc-linux-gnu- boot=vmlinux ;;
	*) bad_usage "no architecture '$arch': use x86_64, arm64, arm or ppc" ;;
	esac
	case $profile in
	default | debug | rt | bench | bench-off | gcov | kcsan) ;;
	*) bad_usage "no profile '$profile': use default, debug, rt, bench, bench-off, gcov or kcsan" ;;
	esac
	[[ $arch == x86_64 || $profile == default ]] ||
		bad_usage "the $profile profile is for x86_64 only"

	version=$kernel kernel=${kernel%-oldest}
	if [[ ${KERNEL_SRC:-} ]]; then
		[[ -f $KERNEL_SRC/kernel/fork.c ]] ||
			die "KERNEL_SRC=$KERNEL_SRC is not the top of a Linux source tree"
		KERNEL_SRC=$(realpath "$KERNEL_SRC")
		kernel=$(tree_version "$KERNEL_SRC")
		version=$kernel+$(digest <<<"$KERNEL_SRC")
	fi
	[[ $profile-$kernel != rt-6.1 || ${KERNEL_SRC:-} ]] ||
		bad_usage "Linux 6.1 has no PREEMPT_RT: use --kernel 6.12"
	target=$version-$arch-$profile
	pristine=$CACHE/source/$version
	tarball=/usr/src/linux-source-$kernel.tar.xz
	[[ $version != *-oldest ]] || tarball=$CACHE/debian/linux-source-$version.tar.xz
	image=$CACHE/image/$target
}

# Debian only ever drops old releases, so the oldest is not fetched a second time.
get_tarball() {
	if [[ $version == *-oldest ]]; then
		"$TOP/tools/series/oldest" "$kernel" "$tarball"
	else
		"$TOP/tools/vm/packages" "linux-$kernel"
	fi
}

# Print a value that changes whenever the unpatched sources do.
source_id() {
	if [[ ${KERNEL_SRC:-} ]]; then
		find "$KERNEL_SRC" -name .git -prune -o ! -type d -printf '%P %s %T@\n' | sort
	else
		[[ -f $tarball ]] || get_tarball >&2 || exit
		stat -Lc '%s %Y' "$tarball"
	fi | digest
}

# Make $pristine hold the unpatched tree.
unpack_source() (
	local id

	id=$(source_id)
	lock 8 "$pristine"
	if ! stamped "$pristine.id" "$id"; then
		rm -rf "$pristine" "$pristine.id"
		mkdir "$pristine"
		if [[ ${KERNEL_SRC:-} ]]; then
			say "copying $KERNEL_SRC"
			tar -C "$KERNEL_SRC" --exclude=.git -c . | tar -C "$pristine" -x
			make -s -C "$pristine" mrproper
		else
			say "unpacking Linux $version"
			xz -dcT0 "$tarball" | tar -C "$pristine" --strip-components=1 -x
		fi
		echo "$id" >"$pristine.id"
	fi
)

# changed_files N...: the files that the hunks of these patches change.
changed_files() {
	local n

	for n; do
		sed -n 's|^+++ [^/]*/\([^[:space:]]*\).*|\1|p' "$TOP/patches/src/000$n.diff"
	done | sort -u
}

# new_files N...: the kernel files that these patches add.
new_files() {
	local n

	for n; do
		awk 'NF && !/^#/ { print $1 }' "$TOP/patches/src/000$n.files"
	done
}

# touched_files N...: those of the changed files that the unpatched kernel has.
touched_files() {
	changed_files "$@" | grep -vxFf <(new_files 1 2 3)
}

# new_symbols N...: the Kconfig symbols that these patches add, but for unit tests.
new_symbols() {
	local n

	for n; do
		sed -n '/_TEST$/d; s/^+\(menu\)\?config //p' "$TOP/patches/src/000$n.diff"
	done
}

# series_id N...: a value that changes whenever the code in these patches does.
series_id() {
	local n

	{
		for n; do
			echo "000$n.diff"
		done
		new_files "$@"
	} | (cd "$TOP/patches/src" && xargs sha256sum) | digest
}

# copy_files FROM TO: copy the relative paths named on standard input.
copy_files() {
	(cd "$1" && xargs -r cp --parents -t "$2")
}

# apply_source N DIR: apply patch N to DIR, straight from patches/src.
apply_source() {
	patch -d "$2" -p1 -F0 -fs --no-backup-if-mismatch <"$TOP/patches/src/000$1.diff" >&2 ||
		die "patches/src/000$1.diff does not apply to Linux $version without fuzz"
	new_files "$1" | copy_files "$TOP/patches/src" "$2"
}

# sync_source DIR N...: make DIR/src the unpatched tree plus these patches.
# Only files whose content changes are replaced, so Kbuild redoes the least.
sync_source() {
	local dir=$1 stage=$1/stage id n file
	shift

	id=$(source_id)
	if ! stamped "$dir/source.id" "$id"; then
		unpack_source
		rm -rf "$dir"
		mkdir -p "$dir"
		# These are hard links: replace a file, never write to it in place.
		cp -al "$pristine" "$dir/src"
		echo "$id" >"$dir/source.id"
	fi

	rm -rf "$stage"
	mkdir "$stage"
	touched_files "$@" | copy_files "$pristine" "$stage"
	for n; do
		apply_source "$n" "$stage"
	done

	# Files that an earlier state of the series changed are put back too.
	find "$stage" -type f -printf '%P\n' >>"$dir/changed"
	sort -uo "$dir/changed" "$dir/changed"
	while read -r file; do
		local from=$stage/$file

		[[ -f $from ]] || from=$pristine/$file
		if [[ ! -f $from ]]; then
			rm -f "$dir/src/$file"
		elif ! cmp -s "$from" "$dir/src/$file"; then
			install -Dm644 "$from" "$dir/src/$file"
		fi
	done <"$dir/changed"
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
	local settings=(BUILD=build)

	case $1 in
	x86_64) ;;
	i386) settings=(BUILD=build/i386 CROSS_COMPILE=i686-linux-gnu- STATIC=1 WITH_DWARF=0) ;;
	*) settings=(BUILD="build/$1" CROSS_COMPILE="$cross" STATIC=1 WITH_DWARF=0) ;;
	esac
	build=$TOP/${settings[0]#*=}
	(
		lock 7 "$build/make"
		[[ $1 == x86_64 ]] || unset CC CFLAGS LDFLAGS
		make -s -C "$TOP" -j"$JOBS" "${settings[@]}" "${@:2}" >&2
	)
}

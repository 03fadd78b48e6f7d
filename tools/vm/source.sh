# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
#
# Part of lib.sh: where each kernel's source comes from, and how the series is put into it.

FIRST_KERNEL=5.10

# is_supported VERSION
is_supported() {
	printf '%s\n' $FIRST_KERNEL "$1" | sort -CV
}

tree_version() {
	sed -n 's/^\(VERSION\|PATCHLEVEL\) = //p' "$1/Makefile" | paste -sd.
}

# Check $kernel, and set $version, $pristine and $tarball.
select_kernel() {
	case $kernel in
	5.10 | 6.1 | 6.12 | latest | 6.1-oldest | 6.12-oldest) ;;
	*) bad_usage "no kernel '$kernel': use 5.10, 6.1, 6.12, latest, 6.1-oldest or 6.12-oldest, or set KERNEL_SRC" ;;
	esac

	version=$kernel kernel=${kernel%-oldest}
	if [[ ${KERNEL_SRC:-} ]]; then
		[[ -f $KERNEL_SRC/kernel/fork.c ]] ||
			die "KERNEL_SRC=$KERNEL_SRC is not the top of a Linux source tree"
		KERNEL_SRC=$(realpath "$KERNEL_SRC")
		kernel=$(tree_version "$KERNEL_SRC")
		version=$kernel+$(digest <<<"$KERNEL_SRC")
	fi
	pristine=$CACHE/source/$version
	case $version in
	6.1 | 6.12) tarball=/usr/src/linux-source-$version.tar.xz ;;
	*) tarball=$CACHE/debian/linux-source-$version.tar.xz ;;
	esac
}

# fetch_tarball oldest|newest SUITES PATTERN: it is kept until someone removes it.
fetch_tarball() (
	lock 6 "$tarball"
	[[ ! -f $tarball ]] || exit 0
	rm -rf "$tarball.new"
	"$TOP/tools/series/debian" "$1" "$2" "$tarball.new" "linux-source-$3" || exit
	mv "$tarball.new"/usr/src/linux-source-*.tar.xz "$tarball" && rm -rf "$tarball.new"
)

get_tarball() {
	case $version in
	5.10) fetch_tarball newest "bullseye bullseye-security" '5\.10' ;;
	latest) fetch_tarball newest trixie-backports '[0-9.]+' ;;
	*-oldest) fetch_tarball oldest "bookworm bookworm-backports trixie" "${kernel/./\\.}" ;;
	*) "$TOP/tools/vm/packages" "linux-$kernel" ;;
	esac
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

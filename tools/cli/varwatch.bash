# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion of varwatch's subcommands, options, formats and variables.

# _varwatch_variables COMMAND PREFIX: those of the target that the command line names.
_varwatch_variables() {
	local i target=()

	for ((i = 2; i < ${#COMP_WORDS[@]} - 1; i++)); do
		case ${COMP_WORDS[i]} in
		-p | --pid) target=(-p "${COMP_WORDS[i + 1]}") ;;
		--) target=(-- "$(type -P -- "${COMP_WORDS[i + 1]}")") ;;
		esac
		[[ ${COMP_WORDS[i]} != -- ]] || break
	done
	[[ ${COMP_WORDS[1]} != resolve ]] || target=(-- "${COMP_WORDS[-1]}")
	((${#target[@]})) || return 0
	# The names are the program's, so only those that the shell reads as plain words are offered.
	"$1" list "${target[@]}" "$2*" 2>/dev/null |
		LC_ALL=C sed -n 's/^\([][A-Za-z0-9_.:]*\)  .*/\1/p'
}

# _varwatch_formats SUBCOMMAND
_varwatch_formats() {
	case $1 in
	report) echo text brief json html perfetto folded csv core ;;
	triage) echo text json html ;;
	status) echo text json prometheus ;;
	*) echo text json brief ;;
	esac
}

_varwatch() {
	local command=$1 word=$2 before=$3 subcommand=${COMP_WORDS[1]} scope

	if ((COMP_CWORD == 1)); then
		mapfile -t COMPREPLY < <("$command" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p' |
			awk -v word="$word" 'index($0, word) == 1 || word == ""')
	elif [[ $before == -w || $before == --watch ]] ||
		[[ $subcommand == print && $word != -* && $before != -p && $before != --pid ]]; then
		# The shell breaks words at colons, and replaces only the last part.
		scope=${COMP_LINE:0:COMP_POINT}
		scope=${scope##*[ \'\"]}
		scope=${scope%"$word"}
		mapfile -t COMPREPLY < <(_varwatch_variables "$command" "$scope$word")
		COMPREPLY=("${COMPREPLY[@]#"$scope"}")
	elif [[ $before == --format ]]; then
		mapfile -t COMPREPLY < <(compgen -W "$(_varwatch_formats "$subcommand")" -- "$word")
	elif [[ $word == -* ]]; then
		mapfile -t COMPREPLY < <("$command" "$subcommand" --help 2>/dev/null |
			grep -Eo '^ +(-.,?  ?)?--[a-z-]+' | grep -Eo -e '--.*' |
			awk -v word="$word" 'index($0, word) == 1')
	elif [[ $before == -p || $before == --pid ]]; then
		mapfile -t COMPREPLY < <(cd /proc && compgen -G "${word:-[0-9]}*")
	fi
}

complete -o default -F _varwatch varwatch

# shellcheck shell=bash
# Completion for gruppetto. It asks the command itself for its verbs, options and policies.
# Where it offers nothing, bash completes file names.

_gruppetto() {
    local command=$1 current=$2 previous=$3 verb=${COMP_WORDS[1]} words=
    command=${command/#\~\//$HOME/}
    # bash splits --policy=NAME at the `=`.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        words="--help --version $("$command" --help 2>/dev/null |
            awk '/^Example/ { exit } /^  [a-z]/ { print $1 }')"
    elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " =~ \ (--|::::?\+?)\  ]]; then
        words=
    elif [[ $previous == --policy ]]; then
        words=$("$command" policies 2>/dev/null | awk '/^[a-z]/ { print $1 }')
    elif [[ $current == -* ]]; then
        words=$("$command" "$verb" --help 2>/dev/null | awk '/^  -/ { print $1 }' | tr , ' ')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o bashdefault -o default -F _gruppetto gruppetto

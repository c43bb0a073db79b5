# Completion of pfprof, for bash with bash-completion.
# shellcheck shell=bash

# Sets subcommands and kinds and, for the command $1, takes_command and specs.
_pfprof_tables() {
    # TABLES
    return 0
}

# Offers the arguments for what follows the last comma.
_pfprof_list() {
    local last=${cur##*,}
    mapfile -t COMPREPLY < <(compgen -P "${cur%"$last"}" -W "$*" -- "$last")
    __ltrim_colon_completions "$cur"
}

_pfprof_value() {
    case $1 in
    files) _filedir ;;
    folders) _filedir -d ;;
    events) _pfprof_list "$("$program" list --no-desc 2>/dev/null |
        awk '{ print $1 } $2 == "OR" { print $3 }')" ;;
    pids) _pfprof_list "$(cd /proc && echo [0-9]*)" ;;
    users) _pfprof_list "$(compgen -u)" ;;
    kinds) _pfprof_list "${kinds[@]}" ;;
    words*) _pfprof_list "${1#words}" ;;
    esac
}

# Whether the option $1 takes the next word as its value.
_pfprof_takes_word() {
    [[ $1 == -* && ${specs[$1]-} == [a-z]* ]]
}

# Sets start to where the profiled command begins in COMP_WORDS, if that is not after the cursor.
_pfprof_find_command() {
    local i offset=0 joined
    for ((i = 2; i <= cword; i++)); do
        [[ ${words[i - 1]} == -- ]] && break
        [[ ${words[1]} == trace && ${words[i]} == record ]] && continue
        [[ ${words[i]} == -* ]] || _pfprof_takes_word "${words[i - 1]}" || break
    done
    ((i <= cword)) || return 1
    # Unlike words, COMP_WORDS is split at "=" and ":".
    printf -v joined %s "${words[@]:0:i}"
    for ((start = 0; offset < ${#joined}; start++)); do
        ((offset += ${#COMP_WORDS[start]}))
    done
}

_pfprof() {
    local cur prev words cword subcommands kinds start takes_command=0 program=${1/#\~/$HOME}
    local -A specs=()
    _init_completion -n =: || return
    _pfprof_tables "${words[1]}"

    if ((cword == 1)); then
        _pfprof_list "${subcommands[@]}" help --help --version
    elif [[ ${words[1]} == help ]]; then
        _pfprof_list "${subcommands[@]}"
    elif ((takes_command)) && _pfprof_find_command; then
        _command_offset "$start"
    elif [[ $cur == --*=* ]]; then
        local completer=${specs[${cur%%=*}]-}
        cur=${cur#*=}
        _pfprof_value "${completer#=}"
    elif [[ $cur == -* ]]; then
        _pfprof_list "${!specs[@]}"
    elif _pfprof_takes_word "$prev"; then
        _pfprof_value "${specs[$prev]}"
    elif [[ ${words[1]} == diff ]]; then
        _filedir
    fi
}

complete -F _pfprof pfprof

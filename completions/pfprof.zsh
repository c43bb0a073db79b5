#compdef pfprof

# Sets subcommands and kinds and, for the command $1, takes_command and specs.
_pfprof_tables() {
    # TABLES
}

# The arguments after the first are the choices, for "words".
_pfprof_value() {
    local -a choices expl
    case $1 in
    files) _files; return ;;
    folders) _files -/; return ;;
    pids) _sequence _pids; return ;;
    users) _users; return ;;
    events) choices=($(_call_program events $program list --no-desc 2>/dev/null |
        awk '{ print $1 } $2 == "OR" { print $3 }')) ;;
    kinds) choices=($kinds) ;;
    words) choices=(${@:2}) ;;
    *) _message value; return ;;
    esac
    compset -P '*,'
    _wanted values expl value compadd -a choices
}

_pfprof() {
    local program=$words[1] name=$words[2] takes_command=0
    local -a subcommands kinds specs
    _pfprof_tables $name

    if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
        _arguments '--help[list the commands]' '--version[print the version]'
    elif ((CURRENT == 2)) || [[ $name == help ]]; then
        ((CURRENT == 2)) && subcommands+=("help:A command's options and examples")
        _describe command subcommands
    else
        shift words
        ((CURRENT--))
        if [[ $name == trace && $words[2] == record ]] && ((CURRENT > 2)); then
            shift words
            ((CURRENT--))
        fi
        if ((takes_command)); then
            _arguments -s -S $specs '(-)1:program: _command_names -e' '*::argument: _normal'
        elif [[ $name == diff ]]; then
            _arguments -s -S $specs '*:recording:_files'
        else
            _arguments -s -S $specs
        fi
    fi
}

_pfprof "$@"

"""`completion`. The scripts know no command: at each Tab they ask the real parsers."""

from __future__ import annotations

import argparse

from tailroom.cli import completer

# The exit code that tells a script to offer file names.
_FILES = 3
_SCRIPTS = {
    "bash": f"""\
_tailroom() {{
    local answer
    answer=$(tailroom completion bash --line="${{COMP_LINE:0:COMP_POINT}}" 2>/dev/null)
    [ $? = {_FILES} ] && compopt -o default 2>/dev/null
    COMPREPLY=()
    [ -z "$answer" ] || IFS=$'\\n' read -r -d '' -a COMPREPLY <<<"$answer"
    return 0
}}
complete -F _tailroom tailroom corrwait""",
    "zsh": f"""\
#compdef tailroom corrwait
_tailroom() {{
    local typed="${{words[1,CURRENT-1]}} $PREFIX" found
    found=(${{(f)"$(tailroom completion zsh --line="$typed" 2>/dev/null)"}})
    local code=$?
    compset -P '--[^=]#='
    if (( code == {_FILES} )); then _files; else _describe tailroom found; fi
}}
if [[ $funcstack[1] == _tailroom ]]; then _tailroom
else compdef _tailroom tailroom corrwait; fi""",
    "fish": f"""\
function __tailroom_complete
    tailroom completion fish --line=(commandline -cp | string collect) 2>/dev/null
    # What fish offers for a command that it does not know is file names.
    test $status = {_FILES}; and complete -C "__tailroom_files "(commandline -ct)
end
complete -c tailroom -f -a '(__tailroom_complete)'
complete -c corrwait -f -a '(__tailroom_complete)'""",
}


def completion_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", metavar="SHELL", choices=list(_SCRIPTS), help=", ".join(_SCRIPTS))
    parser.add_argument("--line", help=argparse.SUPPRESS)


def completion(args: argparse.Namespace) -> int:
    if args.line is None:
        print(_SCRIPTS[args.shell])
        return 0
    offer = completer.complete(args.line)
    for word, meaning in offer.words.items():
        if args.shell == "bash":
            print(word)
        elif args.shell == "zsh":
            print(f"{word}:{meaning}" if meaning else word)
        else:
            print(f"{offer.flag}{word}\t{meaning}")
    return _FILES if offer.files and not offer.words else 0

"""With no command: open the window, or hand the files to the one that is running."""

import argparse
import os
import re
from collections.abc import Collection
from pathlib import Path

from protoloupe.cli import inputs, terminal
from protoloupe.containers.protocols import DEFAULT_MAX_UNPACKED
from protoloupe.document.document import Options
from protoloupe.errors import ProtoloupeError
from protoloupe.ui.launch.display import start_qt
from protoloupe.ui.launch.single_instance_client import Request, hand_over


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="or - for standard input")
    parser.add_argument("--version", action="store_true", help="print the version, and which kernel is in use")
    parser.add_argument("--new-window", action="store_true", help="do not open the files in the running window")
    parser.add_argument("--compare", action="store_true", help="show two files side by side, in a window of their own")
    inputs.add_reading_options(parser)


def refuse_mistyped_command(words: list[str], commands: Collection[str]) -> None:
    """A first word that is only letters and names no file was meant as a command."""
    if not words or not re.fullmatch(r"[a-zA-Z]+", word := words[0]) or os.path.lexists(word):
        return
    from difflib import get_close_matches

    near = get_close_matches(word.lower(), [*commands, "--help", "--version"], n=1)
    hint = f"did you mean {near[0]}?" if near else f"the commands are {', '.join(commands)}"
    raise ProtoloupeError(f"{word} is neither a command nor a file; {hint}")


def run(arguments: argparse.Namespace) -> int:
    if arguments.version:
        from protoloupe.version import describe_version

        terminal.write_lines([describe_version()])
        return 0
    _refuse_late_command(arguments.files)
    if arguments.compare and (len(arguments.files) != 2 or "-" in arguments.files):
        raise ProtoloupeError("--compare takes two files: protoloupe --compare OLD NEW")
    options = inputs.options_from(arguments)  # first, so that a second launch too reports a bad schema itself
    is_shared = not (arguments.new_window or arguments.compare)  # git removes its files when the program ends
    is_portable = not any(map(_is_ours_alone, [*arguments.files, *arguments.schema]))
    if is_shared and is_portable and hand_over(_request(arguments, options)):
        return 0
    start_qt(terminal.complain)
    from protoloupe.ui import app

    paths = [Path(file) for file in arguments.files]
    return app.run(paths, options, takes_launches=is_shared, compares=arguments.compare)


def _refuse_late_command(files: list[str]) -> None:
    from protoloupe.cli.main import COMMANDS

    if files and files[0] in COMMANDS and not os.path.lexists(files[0]):
        raise ProtoloupeError(f"a command comes before its options: protoloupe {files[0]} ...")


def _is_ours_alone(file: str) -> bool:
    """Whether the name means something else to another process, as that of standard input or a shell's pipe does."""
    return file == "-" or file.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/"))


def _request(arguments: argparse.Namespace, options: Options) -> Request:
    def absolute(names: list[str]) -> list[str]:
        return [str(Path(name).absolute()) for name in names]

    return Request(
        absolute(arguments.files),
        absolute(arguments.schema),
        absolute(arguments.roots),
        options.type_name,
        options.raw,
        None if options.layers is None else list(options.layers),
        None if options.max_unpacked == DEFAULT_MAX_UNPACKED else options.max_unpacked,
    )

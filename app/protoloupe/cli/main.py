"""The entry point. Each command is a module with `configure(parser)` and `run(arguments)`, imported when it is used.

Exit status: 0 done; 1 the answer is no (damage, no match, a difference); 2 it could not be done.
"""

import argparse
import gc
import importlib
import re
import sys
from collections.abc import Sequence
from typing import Final, NoReturn

from protoloupe.cli import terminal
from protoloupe.deferred_import import defer
from protoloupe.errors import ProtoloupeError

COMMANDS: Final = {
    "show": "print the tree",
    "get": "print one value",
    "set": "change values",
    "delete": "remove fields",
    "check": "read every field, and list the problems",
    "repair": "drop damaged bytes and mend lengths",
    "identify": "name the layers and the likely types",
    "convert": "write as binary, text format or JSON",
    "find": "search for a value, a pattern or a field, and replace it",
    "diff": "list what differs between two files",
    "sizes": "print the bytes of each field, largest first",
    "tensor": "summarise an array or a tensor; .npy out and in",
    "table": "write a repeated field or a stream as CSV, JSON Lines or Parquet",
    "query": "run SQL on a stream or a repeated field",
    "model": "summarise a model, or draw its graph",
    "schema": "print, export or infer a schema",
    "desktop": "install the icon, a menu entry and the file types",
}

_NEGATIVE_VALUE: Final = re.compile(r"-(\.?\d.*|inf|infinity|nan)", re.IGNORECASE | re.DOTALL)
_SHIELD: Final = "\0"  # no real argument can hold it


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        terminal.complain(f"{message.replace(_SHIELD, '')} (see {self.prog} --help)")
        sys.exit(2)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["--run-protoc"]:  # a frozen program has no `python -m`, so it starts itself
        from protoloupe.schema.load.protoc import run_as_child

        return run_as_child(words[1:])
    gc.disable()  # all that is made while starting up stays
    defer("google.protobuf.internal.python_message")  # the pure Python runtime, which upb has no use for
    terminal.replace_closed_outputs()
    status = 0
    try:
        status = _run(words)
        sys.stdout.flush()
    except ProtoloupeError as error:
        terminal.complain(str(error))
        return 2
    except BrokenPipeError:
        terminal.abandon(sys.stdout)
    except OSError as error:
        terminal.abandon(sys.stdout)
        terminal.complain(f"cannot use {error.filename or 'the output'}: {error.strerror}")
        return 2
    except MemoryError:
        terminal.complain("there is not enough memory")
        return 2
    except KeyboardInterrupt:
        terminal.complain("interrupted")
        return 130
    except Exception as error:  # Python's own status would be 1, which scripts take for an answer
        _report_internal_error(error)
        return 2
    finally:
        gc.enable()
    return status


def _report_internal_error(error: Exception) -> None:
    import traceback

    place = traceback.extract_tb(error.__traceback__)[-1]
    terminal.complain(
        f"internal error: {type(error).__name__}: {error} (at {place.filename}:{place.lineno}). "
        "This is a fault in Protoloupe; please report it, with the command"
    )


def _run(words: list[str]) -> int:
    if words[:1] and words[0] in COMMANDS:
        name = words.pop(0)
        purpose = COMMANDS[name]
        parser = _Parser(f"protoloupe {name}", description=f"{purpose[0].upper()}{purpose[1:]}.", allow_abbrev=False)
    else:
        name = "window"
        listing = "\n".join(f"  {command:10}{purpose}" for command, purpose in COMMANDS.items())
        parser = _Parser(
            "protoloupe",
            description="Open Protocol Buffers data in a window, or run a command on it.",
            epilog=f"commands (each has its own --help):\n{listing}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
    command = importlib.import_module(f"protoloupe.cli.{name}")
    if name == "window":
        command.refuse_mistyped_command(words, COMMANDS)
    command.configure(parser)
    arguments = _parse(parser, words)
    if name == "window":
        return int(command.run(arguments))
    gc.enable()  # the window does this itself, once it is built
    with terminal.showing_progress():
        return int(command.run(arguments))


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Negative values such as `-inf`, and all words after `--`, are never options."""
    split = words.index("--") if "--" in words else len(words)
    shielded = [_SHIELD + word if _NEGATIVE_VALUE.fullmatch(word) else word for word in words[:split]]
    arguments = parser.parse_intermixed_args(shielded + [_SHIELD + word for word in words[split + 1 :]])
    for key, value in vars(arguments).items():
        if isinstance(value, str):
            setattr(arguments, key, value.removeprefix(_SHIELD))
        elif isinstance(value, list):
            setattr(arguments, key, [each.removeprefix(_SHIELD) if isinstance(each, str) else each for each in value])
    return arguments

"""`tensor`: the type, shape and statistics of an array; or its elements out to a .npy file, or in from one."""

import argparse
from itertools import islice
from pathlib import Path
from typing import Final

from protoloupe.analysis.tensors.npy import from_npy, to_npy
from protoloupe.analysis.tensors.quantized import dequantized
from protoloupe.analysis.tensors.statistics import describe, histogram, statistics
from protoloupe.analysis.tensors.tensor import Tensor, TensorOverride, format_shape, open_tensor, parse_shape
from protoloupe.cli import inputs, outputs, terminal
from protoloupe.document.document import Document
from protoloupe.errors import FileError, PathError
from protoloupe.storage.files import open_file
from protoloupe.tree import paths
from protoloupe.tree.field_path import FieldPath
from protoloupe.tree.scalar_text import printable

_BARS: Final = " ▁▂▃▄▅▆▇█"
_MAX_BARS: Final = 64


def configure(parser: argparse.ArgumentParser) -> None:
    inputs.add_file(parser)
    parser.add_argument("path", nargs="?", default="", metavar="PATH", help="a tensor, a list of numbers, or bytes")
    parser.add_argument("--dtype", metavar="TYPE", help="the element type, such as float16 (default: the file's)")
    parser.add_argument("--shape", metavar="A,B", help="one size may be -1 (default: the file's)")
    parser.add_argument("--dequantize", action="store_true", help="read a quantized ONNX weight as what it stands for")
    direction = parser.add_mutually_exclusive_group()
    direction.add_argument("--to-npy", metavar="NPY", help="write the elements here, or - for standard output")
    direction.add_argument("--from-npy", metavar="NPY", help="replace the elements; needs -o or --in-place")
    outputs.add_target(
        parser,
        required=False,
        output_help="with --from-npy: write the changed FILE here",
        in_place_help="with --from-npy: replace FILE",
    )


def run(arguments: argparse.Namespace) -> int:
    if (arguments.from_npy is not None) != outputs.has_target(arguments):
        raise FileError("--from-npy needs -o or --in-place, and nothing else takes them; to export, use --to-npy")
    outputs.refuse_input_as_output(arguments.file, arguments.to_npy)
    choice = TensorOverride(arguments.dtype, None if arguments.shape is None else parse_shape(arguments.shape))
    document = inputs.open_document(arguments)
    tensor = open_tensor(inputs.find_node(document, _one_path(document, arguments.path)), choice)
    if arguments.dequantize:
        tensor = dequantized(tensor)
    if arguments.from_npy is not None:
        is_piped = arguments.from_npy == "-"
        npy = inputs.standard_input() if is_piped else open_file(Path(arguments.from_npy)).data
        from_npy(document, tensor, npy)
        outputs.save(document, arguments)
    elif arguments.to_npy is not None:
        outputs.write_chunks(arguments.to_npy, to_npy(tensor))
    else:
        facts = _facts(tensor).items()
        terminal.write_lines(f"{label:10}{printable(text)}" for label, text in facts if text)
    return 1 if tensor.problem else 0


def _one_path(document: Document, path: str) -> str:
    """A weight is best known by its name, as in `graph.initializer[name="w"]`."""
    if not FieldPath.parse(path).has_wildcard:
        return path
    found = list(islice(paths.expand(document.root, path), 2))
    if len(found) != 1:
        raise PathError(f"{path} names {'more than one tensor' if found else 'nothing'}")
    return found[0].path


def _facts(tensor: Tensor) -> dict[str, str]:
    facts = {"path": tensor.node.path, "name": tensor.name, "problem": tensor.problem, "note": tensor.note}
    if tensor.problem and not tensor.size:
        return facts
    facts |= {"type": tensor.element.name, "shape": format_shape(tensor.shape)}
    found = statistics(tensor)
    return facts | describe(tensor, found) | {"histogram": _sparkline(histogram(tensor, found)[0].tolist())}


def _sparkline(counts: list[int]) -> str:
    """From the minimum to the maximum. Only an empty bin is blank."""
    group = -(-len(counts) // _MAX_BARS) or 1
    sums = [sum(counts[at : at + group]) for at in range(0, len(counts), group)]
    return "".join(_BARS[-(-count * (len(_BARS) - 1) // max(sums))] for count in sums) if len(sums) > 1 else ""

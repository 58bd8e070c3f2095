"""The inputs that fuzzing starts from, all built here."""

import base64
import functools
import json
from itertools import islice

from google.protobuf import json_format, text_format

from protoloupe.containers.protocols import Context
from protoloupe.containers.stack import wrap_message
from protoloupe.document.document import Document, Options
from protoloupe.document.journal import entries
from protoloupe.errors import FormatError
from protoloupe.storage import journal
from protoloupe.storage.rope import Rope
from tests import kitchen
from tests.containers.excerpt import pasted
from tests.safety.files import EDITS, encoded, family
from tests.schema.extract.samples import samples
from tests.support import oracle_pool

GENERATED_NAMES = ("a", "a.py", "a.pyc", "a.js", "a.ts", "a.java", "a.h", "a.cc", "a.go", "a.dart", "a.cs", "a.jar")
_MAX_GENERATED_SIZE = 16 << 10
_VALUES = {1: -3, 2: 2**40, 3: 7, 4: 2**63, 5: 1.5, 6: -0.25, 7: True, 9: "né\n"}  # by the field's C++ type
_WELL_KNOWN = """
    payload { [type.googleapis.com/kitchen.Three] { id: 4 } }  created { seconds: 9 nanos: 1000 }
    timeout { seconds: 1 }  nickname { value: "n" }
    details { fields { key: "k" value { list_value { values { number_value: 1 } values { null_value: 0 } } } } }
"""


def _value(field):
    if field.enum_type:
        return field.enum_type.values[-1].number
    return b"\0\xff" if field.type == field.TYPE_BYTES else _VALUES[field.cpp_type]


def _fill(message, fields):
    for field in fields:
        slot, inner = getattr(message, field.name), field.message_type
        if inner and inner.GetOptions().map_entry:
            key, value = inner.fields
            if value.message_type:
                slot[_value(key)].SetInParent()
            else:
                slot[_value(key)] = _value(value)
        elif inner and "google" not in inner.full_name:
            child = slot.add() if field.is_repeated else slot
            _fill(child, [each for each in inner.fields if not each.message_type][:2])
        elif not inner and field.is_repeated:
            slot.extend([_value(field)] * 2)
        elif not inner:
            setattr(message, field.name, _value(field))
    return message


@functools.cache
def _examples(type_name):
    """A few fields at a time, and last all of them."""
    kind = kitchen.oracle_type(type_name)
    fields = list(kind.DESCRIPTOR.fields)
    made = [_fill(kind(), fields[at::4]) for at in range(4)]
    if type_name == "kitchen.Three":
        made.append(text_format.Parse(_WELL_KNOWN, kind(), descriptor_pool=oracle_pool()))
    return [*made, _fill(kind(), fields)]


def messages(type_name):
    return [message.SerializePartialToString(deterministic=True) for message in _examples(type_name)]


def typed_messages():
    names = enumerate(("kitchen.Two", *kitchen.TYPES))
    return [bytes([at]) + data for at, name in names for data in messages(name)]


def wrapped(layer, type_name):
    examples, pool = _examples(type_name), oracle_pool()
    if layer == "text":
        forms = ({}, {"as_one_line": True, "use_short_repeated_primitives": True, "pointy_brackets": True})
        return [
            f"# a comment\n{text_format.MessageToString(each, descriptor_pool=pool, **form)}".encode()
            for each in examples
            for form in forms
        ]
    if layer in ("json", "jsonl"):
        indent, copies = (2, 1) if layer == "json" else (None, 2)
        texts = (json_format.MessageToJson(each, indent=indent, descriptor_pool=pool) for each in examples)
        return [f"{text}\n".encode() * copies for text in texts]
    first, *others = messages(type_name)
    if layer in ("excerpt", "url"):
        texts = [write(pasted.MESSAGE).encode() for write in pasted.NOTATIONS.values()]
        return [text for text in texts if (b" " in text) == (layer == "excerpt")]
    if layer.startswith("slice"):
        return [b"\1\2" + first]
    context = Context(kitchen.registry(), kitchen.registry().find_message(type_name))
    once, other = (wrap_message(Rope(data), layer.split(","), context).read() for data in (first, others[0]))
    return [once, other if layer == "zip" else once + other, *_other_spellings(layer, first)]


def texts():
    return [each for layer in ("text", "json", "jsonseq", "textseq") for each in wrapped(layer, "kitchen.Three")]


def _other_spellings(layer, data):
    if layer == "base64":
        return [base64.urlsafe_b64encode(data).rstrip(b"="), base64.encodebytes(data * 3).replace(b"\n", b"\r\n")]
    if layer != "hex":
        return []
    rows = [(at, data[at : at + 16]) for at in range(0, len(data), 16)]
    spellings = (
        repr(data),
        "{" + ", ".join(f"0x{byte:02X}" for byte in data) + "}",
        str(list(data)),
        "".join(f"{at:08x}: {row.hex(' ', -2):40} {'.' * len(row)}\n" for at, row in rows),
        "".join(f"{at:08x}  {row.hex(' '):48}  |{'.' * len(row)}|\n" for at, row in rows),
    )
    return [text.encode() for text in spellings]


def paths():
    """A path, a newline and a value."""
    made = [b"\x02" + each for each in (b"tags[+]\nx", b'counts["new"]\n0x10', b"child\nid: 1", b"13:gzip:message.1\n")]
    made += [b"\x00" + each for each in (b"8.1[0]:sint64\n-1", b"10:packed:sint32[1]\n2", b"!damage\n", b"9[].2\nx")]
    for at, name in enumerate((None, *kitchen.TYPES)):
        document = kitchen.document(messages(name or "kitchen.Three")[-1], name)
        made += [
            bytes([at]) + f"{node.path}\n1".encode() for node in islice(kitchen.every_node(document.root), 0, 60, 3)
        ]
    return made


def generated_code():
    """The smallest two samples of each kind."""
    by_kind = {}
    for name, data in sorted(samples().items(), key=lambda item: len(item[1])):
        if len(data) <= _MAX_GENERATED_SIZE and not name.startswith("protos/"):
            by_kind.setdefault((name.partition("/")[0], name.rpartition(".")[2]), []).append(data)
    positions = {name.rpartition(".")[2]: at for at, name in enumerate(GENERATED_NAMES)}
    return [bytes([positions.get(suffix, 0)]) + data for (_, suffix), found in by_kind.items() for data in found[:2]]


def journals():
    """One for each kind of edit, as the file and as lines: each entry's JSON, a tab, and its blob in hex."""
    made = []
    for edit in EDITS.values():
        saved = Rope(encoded(family("ann", "bob", "cy", id=1)))
        document = Document(saved, Options(kitchen.registry(), "kitchen.Three", layers=()))
        edit(document)
        edits = [entries.edit_entry(transaction, saved) for transaction in document.history.done]
        all_of = [entries.start_entry(document, True), entries.choices_entry(document), *edits, edits[0], entries.UNDO]
        made.append(b"\1" + "\n".join(f"{json.dumps(fields)}\t{blob.read().hex()}" for fields, blob in all_of).encode())
    return made + [b"\0" + journal_from_lines(each[1:]) for each in made[::6]]


def journal_from_lines(data):
    try:
        lines = [line.partition("\t") for line in data.decode().splitlines()]
        all_of = [journal.Entry(json.loads(fields), Rope(bytes.fromhex(blob))) for fields, _, blob in lines]
        return b"".join(journal.encode(all_of))
    except (ValueError, RecursionError):
        raise FormatError("these are not entries") from None

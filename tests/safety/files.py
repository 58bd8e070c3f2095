"""Files of the kitchen's proto3 type, and ways for another program to change them."""

import os
from contextlib import contextmanager

import pytest

from protoloupe.document.document import Document, Options
from protoloupe.document.journal import restore, writer
from protoloupe.editing import clipboard
from protoloupe.storage import files, sources
from protoloupe.storage.rope import Rope
from tests import kitchen

EDITS = {
    "set": lambda d: d.set("children[1].level", "4"),
    "set a new element": lambda d: d.set("tags[+]", "t"),
    "set the node of a new element": lambda d: d.set(d.node("children").new_element(), "id: 3"),
    "set many": lambda d: d.set_many([(d.node(f"children[0].{name}"), "7") for name in ("display_name", "level")], ""),
    "set_payload": lambda d: d.set_payload("blob", Rope(b"abc")),
    "patch_payload": lambda d: d.patch_payload("children[1].display_name", 1, Rope(b"i")),
    "set_message": lambda d: d.set_message("children[2]", "id: 9", "text"),
    "add": lambda d: d.add("children"),
    "add by node": lambda d: d.add(d.node("children")),
    "add to a map": lambda d: d.add("by_id"),
    "insert": lambda d: d.insert("children", 1, Rope(b"\x08\x01")),
    "delete": lambda d: d.delete("children[0]"),
    "duplicate": lambda d: d.duplicate("children[0]"),
    "move": lambda d: d.move("children[0]", 1),
    "rename_key": lambda d: (d.set('counts["a"]', "1"), d.rename_key('counts["a"]', "b")),
    "paste": lambda d: d.paste("children", Rope(clipboard.copy(d.node("children[1]")).to_bytes())),
    "overwrite": lambda d: d.overwrite("", 6, Rope(b"A")),
}


def three(**fields):
    return kitchen.oracle_type("kitchen.Three")(**fields)


def family(*names, **fields):
    return three(children=[three(display_name=name, level=1) for name in names], **fields)


def encoded(message):
    return message.SerializeToString(deterministic=True)


def parsed(document):
    """Google's reading of the bytes inside the layers."""
    return type(three()).FromString(document.snapshot.buffer.data.read())


def opened(path, layers=()):
    return Document.open(path, Options(kitchen.registry(), "kitchen.Three", layers=layers))


def rewrite(path, data):
    """In place, and visibly later, however coarse the file system's clock."""
    later = path.stat().st_mtime_ns + 10**9
    path.write_bytes(data)
    os.utime(path, ns=(later, later))


def replace(path, data):
    other = path.with_name("other")
    other.write_bytes(data)
    other.replace(path)


def only_unsaved():
    (unsaved,), notices = restore.find_unsaved()
    assert not notices
    return unsaved


@contextmanager
def treated_as(size):
    """A few bytes take the paths of a "small", "medium" (too large for the journal) or "large" (read in place) file."""
    with pytest.MonkeyPatch.context() as patch:
        if size != "small":
            patch.setattr(writer, "HELD_WHOLE_UP_TO", -1)
        if size == "large":
            patch.setattr(files, "MEMORY_LIMIT", 0)
            patch.setattr(sources, "_WINDOW", 4)
            patch.setattr(sources, "_CACHED_WINDOWS", 2)
        yield size

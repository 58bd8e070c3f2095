import base64
import bz2
import gzip
import io
import zlib

import pytest
import zstandard

from protoloupe.analysis.search import SearchQuery, list_matches, preview, replace_all
from tests.kitchen import delimited, document, oracle_type, saved

Three = oracle_type("kitchen.Three")
ADDRESS = "ann@example.com"
QUERY = SearchQuery(ADDRESS, unpack=True)
CONTENTS = {
    "text": f'{{"user": "{ADDRESS}", "ok": true}}\n'.encode() * 5,
    "message": Three(display_name=ADDRESS, tags=[f"mailed {ADDRESS} today"] * 3).SerializeToString(),
    "binary": b"\xff\xd8\xff\xe1\0\0Exif " + ADDRESS.encode() + bytes(range(200, 240)) * 3,
}
PACKINGS = {
    "gzip": (gzip.compress, gzip.decompress),
    "stored gzip": (lambda data: gzip.compress(data, 0), gzip.decompress),
    "zlib": (zlib.compress, zlib.decompress),
    "zstd": (zstandard.compress, lambda data: zstandard.decompress(data, 1 << 20)),
    "bzip2": (bz2.compress, bz2.decompress),
    "base64": (base64.b64encode, base64.b64decode),
    "wrapped base64": (base64.encodebytes, base64.decodebytes),
    "base64 of gzip": (
        lambda data: base64.urlsafe_b64encode(gzip.compress(data)),
        lambda data: gzip.decompress(base64.urlsafe_b64decode(data)),
    ),
}


def holding(blob):
    return document(Three(blob=blob).SerializeToString(), "kitchen.Three")


def search(doc, query=QUERY):
    unsearched = {}
    return [match.path for match in list_matches(doc.root, query, unsearched.__setitem__)], unsearched


@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.parametrize("packing", PACKINGS)
def test_text_is_replaced_in_whatever_a_packed_field_holds(packing, content):
    pack, unpack = PACKINGS[packing]
    doc = holding(pack(CONTENTS[content]))
    replace_all(doc, list(preview(doc.root, QUERY, "xxx@example.org")))
    assert unpack(Three.FromString(saved(doc)).blob) == CONTENTS[content].replace(ADDRESS.encode(), b"xxx@example.org")
    assert search(doc) == ([], {})


def test_text_is_found_in_layers_with_no_signature():
    assert search(holding(zlib.compress(CONTENTS["text"], wbits=-15))) == (["blob:deflate:string"], {})
    assert search(holding(CONTENTS["text"].hex().encode())) == (["blob:hex:string"], {})


def test_overridden_and_unknown_fields_are_unpacked():
    packed = gzip.compress(CONTENTS["text"])
    number = Three.DESCRIPTOR.fields_by_name["blob"].number
    doc = document(delimited(number, packed) + delimited(number, b"new") + delimited(999, packed), "kitchen.Three")
    assert search(doc) == ([f"{number}[0]:gzip:string", "999:gzip:string"], {})


def test_text_that_shows_in_compressed_bytes_is_not_replaced_there():
    doc = holding(gzip.compress(CONTENTS["text"], 0))
    [kept] = preview(doc.root, SearchQuery(ADDRESS), "x")
    assert (kept.path, kept.text) == ("blob", None)


def test_the_name_in_a_gzip_header_is_still_found():
    packed = io.BytesIO()
    with gzip.GzipFile(ADDRESS, "wb", fileobj=packed) as file:
        file.write(b"nothing personal")
    assert search(holding(packed.getvalue())) == (["blob"], {})


def test_a_field_that_cannot_be_unpacked_whole_is_named():
    cut_off = gzip.compress(bytes(range(256)) + CONTENTS["text"])[:100]
    matches, unsearched = search(holding(cut_off))
    assert (matches, list(unsearched)) == ([], ["blob"])


def test_layers_within_layers_are_each_searched_once():
    message = Three(display_name="nobody at all")
    for _ in range(30):
        message = Three(id=1, blob=gzip.compress(message.SerializeToString()))
    assert search(document(message.SerializeToString(), "kitchen.Three")) == ([], {})


def test_a_copy_in_a_comment_is_found_once_no_value_has_one():
    doc = document(f'id: 1\nword: "{ADDRESS}"\n# ask {ADDRESS}\n'.encode(), "kitchen.Three", ["text"])
    assert search(doc) == (["word"], {})
    doc.set("word", "x")
    [kept] = preview(doc.root, QUERY, "x")
    assert (kept.path, kept.old, kept.text) == ("", f"(in the text, line 3) # ask {ADDRESS}", None)

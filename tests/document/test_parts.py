"""An archive with many messages."""

import zipfile

import pytest

from protoloupe.document.document import Document, Options
from protoloupe.document.parts import list_parts, options_for_part
from protoloupe.errors import FileChangedError
from tests.support import SHARED, needs_shared


def test_a_save_keeps_what_was_saved_in_another_member_but_not_in_its_own(tmp_path, size):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in "ab":
            archive.writestr(f"{name}.pb", b"\x08\x01")
    a, b, rival = (Document.open(path, Options(raw=True, layers=[f"zip:{name}.pb"])) for name in "aba")
    for document, value in ((a, "2"), (b, "300"), (rival, "4")):
        document.set("1", value)
    a.save(), b.save(), a.undo(), a.set("1", "5"), a.save()
    with pytest.raises(FileChangedError):
        rival.save()
    with zipfile.ZipFile(path) as archive:
        assert (archive.read("a.pb"), archive.read("b.pb")) == (b"\x08\x05", b"\x08\xac\x02")


@needs_shared
def test_an_app_bundle_lists_each_member_with_its_type():
    path = SHARED / "wild/android_aab/no_dex.aab"
    parts = {part.name: part.detail for part in list_parts(Document.open(path, Options()))}
    assert parts["BundleConfig.pb"] == "android.bundle.BundleConfig"
    assert parts["base/resources.pb"] == "aapt.pb.ResourceTable"
    xml = [name for name in zipfile.ZipFile(path).namelist() if name.endswith(".xml") and "/root/" not in name]
    assert {parts.get(name) for name in xml} == {"aapt.pb.XmlNode"}


@needs_shared
def test_the_database_in_an_anki_package():
    path = SHARED / "wild/anki/deck.apkg"
    package = Document.open(path, Options())
    options = options_for_part(package, next(part.layers for part in list_parts(package) if "anki21b" in part.name))
    document = Document.open(path, options)
    assert document.layers[1] == "zstd"
    assert {"notetypes.config", "templates.config"} <= {part.name for part in list_parts(document)}

"""Dart's generator is written in Dart, so these tests write its output from protoc's descriptors."""

import base64
import textwrap

import pytest

from protoloupe.schema.extract import extract_from_bytes, extract_schema
from tests.schema.extract.samples import comparable, expected, facts, load, oracle_messages

PACKAGE_CALLS = [
    "const $pb.PackageName('shop.wide')",
    "const $pb.PackageName(_omitMessageNames ? '' : 'shop.wide')",
    "const $pb.PackageName(\nconst $core.bool.fromEnvironment('protobuf.omit_message_names')\n? ''\n: 'shop.wide')",
]


def as_dart(file, is_old):
    const, comma = ("const ", "") if is_old else ("", ",")
    constants = []

    def literal(value, name):
        if not hasattr(value, "ListFields"):
            return repr(value) if isinstance(value, str) else str(value).lower()
        entries = []
        for field, item in value.ListFields():
            if field.name in ("nested_type", "enum_type"):
                constants.extend((f"{name}_{each.name}", each) for each in item)
                text = f"{const}[{', '.join(f'{name}_{each.name}$json' for each in item)}]"
            elif field.is_repeated:
                text = f"{const}[\n" + "".join(f"    {literal(each, name)},\n" for each in item) + "  ]"
            else:
                text = literal(item, name)
            entries.append(f"'{field.number}': {text}")
        return f"{const}{{{', '.join(entries)}{comma}}}"

    lines = ["///", "//  Generated code. Do not modify.", f"//  source: {file.name}"]
    for top in (*file.enum_type, *file.message_type, *file.service):
        constants[:] = [(top.name + "ServiceBase" * hasattr(top, "method"), top)]
        for name, each in constants:
            lines.append(f"const {name}$json = {literal(each, name)};")
        if not is_old:
            pieces = textwrap.wrap(base64.b64encode(top.SerializeToString()).decode(), 74)
            lines.append(f"/// Descriptor for `{top.name}`. Decode as a `{top.DESCRIPTOR.full_name}`.")
            lines += [
                "final $typed_data.Uint8List descriptor = $convert.base64Decode(",
                *(f"    '{p}'" for p in pieces),
                ");",
            ]
    return "\n".join(lines).encode() + b"\n"


@pytest.mark.parametrize("is_old", [True, False])
@pytest.mark.parametrize("name", ["order.proto", "parts.proto", "modern.proto"])
def test_definitions_package_and_syntax(name, is_old):
    file = expected(name)
    file.ClearField("options")
    file.ClearField("extension")
    extracted = extract_from_bytes(as_dart(file, is_old), "x")
    assert [comparable(each) for each in extracted.files] == [comparable(file)]
    [warning] = extracted.warnings
    assert "does not tell imports" in warning


def test_files_link_by_type_names(tmp_path):
    names = ("order.proto", "parts.proto")
    registry = load(tmp_path, {f"{name}.dart": as_dart(expected(name), is_old=False) for name in names})
    assert facts(registry.user_types()) == facts(oracle_messages(*names))


@pytest.mark.parametrize("call", PACKAGE_CALLS)
def test_a_package_that_no_field_shows_comes_from_the_file_beside_it(tmp_path, call):
    path = tmp_path / "wide.pbjson.dart"
    path.write_bytes(as_dart(expected("wide.proto"), is_old=True))
    assert "does not tell its package" in extract_schema(path).warnings[0]
    (tmp_path / "wide.pb.dart").write_text(f"//  source: wide.proto\nfinal _i = BuilderInfo('Wide', package: {call});")
    assert [file.package for file in extract_schema(path).files] == ["shop.wide"]


def test_a_cut_map_keeps_its_whole_fields():
    source = as_dart(expected("order.proto"), is_old=False)
    extracted = extract_from_bytes(source[: source.index(b"'by_name'")], "x")
    assert [field.name for field in extracted.files[0].message_type[0].field] == ["order_id", "displayName", "lines"]
    assert "cut short" in extracted.warnings[0]

import gzip

import pytest

import protoloupe

TWO = """syntax = "proto3"; package acme;
message User { string name = 1; string email = 2; }
message UserV2 { string email = 1; string name = 2; }
"""
BODY = 'name: "n"\nemail: "e"\n'
HEADERS = "# proto-file: two.proto\n# proto-message: acme.UserV2\n"
AS_USER, AS_V2 = "\n\x01n\x12\x01e", "\x12\x01n\n\x01e"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/two.proto").write_text(TWO)
    return tmp_path / "home"


@pytest.mark.parametrize(
    "content",
    [
        (HEADERS + BODY).encode(),
        (HEADERS + BODY).replace("\n", "\r\n").encode("utf-16"),
        gzip.compress((HEADERS + BODY).encode()),
        f"# A licence.\n\n#Proto-Message:  UserV2 \n#  proto-file: //some/repo/two.proto\n{BODY}".encode(),
    ],
)
def test_the_headers_decide_and_the_proto_beside_the_file_is_loaded(cli, home, content):
    (home / "u.txtpb").write_bytes(content)
    assert cli("convert", "home/u.txtpb", "--to", "binary") == (0, AS_V2, "")
    assert cli("convert", "home/u.txtpb", "--to", "binary", "-s", "home") == (0, AS_V2, "")
    assert protoloupe.open(home / "u.txtpb").type == "acme.UserV2"


def test_a_chosen_type_wins_and_may_come_from_the_file_named(cli, home):
    (home / "u.txtpb").write_text(HEADERS + BODY)
    assert cli("convert", "home/u.txtpb", "--to", "binary", "-t", "acme.User") == (0, AS_USER, "")
    assert "no loaded schema" in cli("show", "home/u.txtpb", "-t", "acme.Nothing").err


def test_a_bundled_type_needs_no_file(cli):
    text = b"# proto-file: google/protobuf/duration.proto\n# proto-message: Duration\nseconds: 1\n"
    assert cli("convert", text, "--to", "json") == (0, '"1s"\n', "")


def test_an_edit_and_a_comparison_use_the_stated_type(cli, home):
    (home / "u.txtpb").write_text(HEADERS + BODY)
    assert cli("set", "home/u.txtpb", "name", "m", "-o", "v.txtpb").status == 0
    assert cli("diff", "home/u.txtpb", "v.txtpb") == (1, '~ name\t"n" -> "m"\n', "")


def test_a_header_that_names_nothing_known_is_reported(cli, home):
    (home / "u.txtpb").write_text("# proto-file: gone.proto\n# proto-message: acme.UserV3\n" + BODY)
    (home / "two.proto").write_text(TWO.partition("message UserV2")[0])
    status, _, err = cli("convert", "home/u.txtpb", "--to", "binary", "-s", "home")
    assert status == 0
    assert "acme.UserV3, which no loaded schema has (gone.proto is not in" in err
    assert "is a guess" in err
    status, _, err = cli("show", b"# proto-message: acme.UserV3\nzork: 1\nblorb { quux: 2 }\n")
    assert status == 0
    assert "the header names the type acme.UserV3" in err


def test_a_proto_that_does_not_compile_is_reported(cli, home):
    (home / "two.proto").write_text("message {")
    (home / "u.txtpb").write_text(HEADERS + "zork: 1\nblorb { quux: 2 }\n")
    assert "two.proto, which does not load" in cli("show", "home/u.txtpb").err


@pytest.mark.parametrize("name", ["../two.proto", "{home}/two.proto", "link.proto"])
def test_a_header_leads_nowhere_outside_the_folder(cli, home, name):
    (home / "inner").mkdir()
    (home / "inner/link.proto").symlink_to(home / "two.proto")
    (home / "inner/u.txtpb").write_text(HEADERS.replace("two.proto", name.format(home=home)) + BODY)
    _, out, err = cli("identify", "home/inner/u.txtpb")
    assert "UserV2" not in out
    assert "not in the file's own folder" in err

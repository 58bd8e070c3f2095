"""Wildcards, slices, selectors, `--where`, `--expr` and `--json`, with Google's runtime reading the results."""

import json
import sys
from pathlib import Path

import pytest
from google.protobuf import json_format

import protoloupe
from protoloupe.bulk import walking
from tests.kitchen import oracle_type
from tests.support import KITCHEN_PROTOS, PROJECT

Three = oracle_type("kitchen.Three")
KITCHEN = ("-s", KITCHEN_PROTOS, "-t", "kitchen.Three")


def family():
    return Three(children=[Three(id=at, display_name=f"n{at}", stamp=at, tags=["a", "b"]) for at in range(50)])


@pytest.fixture
def edited(cli):
    def run(command, *words, model=None):
        outcome = cli(command, (model or family()).SerializeToString(), *words, *KITCHEN, "-o", "out.pb")
        assert (outcome.status, outcome.err) == (0, "")
        return Three.FromString(Path("out.pb").read_bytes())

    return run


def test_get_prints_a_line_for_each_value(cli):
    def lines(*words):
        return cli("get", family().SerializeToString(), *words, *KITCHEN).out.splitlines()

    assert lines("children[*].id") == [str(at) for at in range(50)]
    assert lines("children[-2:].tags") == ["a", "b"] * 2
    assert lines('children[display_name="n7"].stamp', "--json") == ['"7"']
    assert lines("children[10:].display_name", "--where", "id % 20 = 0") == ["n20", "n40"]
    assert list(map(json.loads, lines("children[*]", "--json"))) == [*map(json_format.MessageToDict, family().children)]
    assert lines("children[0].tags", "--json") == ['["a", "b"]']


def test_conditions_and_expressions_see_the_data_before_any_change(edited):
    pairs = ("children[*].id", "id * 4 / 2", "children[*].blob", "'x' || id", "children[*].stamp", "NULL")
    expected = family()
    for child in expected.children[5:]:
        child.blob, child.id, child.stamp = b"x%d" % child.id, 2 * child.id, 0
    assert edited("set", *pairs, "--expr", "--where", "id >= 5") == expected


def test_deleting_several_paths(edited):
    assert [each.id for each in edited("delete", "children[:2]", "children[1:]").children] == [2]
    assert [each.id for each in edited("delete", "children[:2]", "children[3:]", "--together").children] == [2]
    left = edited("delete", "children[*].tags[0]", "children[*].tags[1]", "--where", "id > 0").children
    assert [len(each.tags) for each in left] == [2] + [0] * 49


def test_a_key_that_looks_like_a_wildcard_stays_a_key(edited):
    assert edited("set", "counts[*]", "5", model=Three(counts={"*": 1, "a": 2})).counts == {"*": 5, "a": 2}
    assert edited("set", "counts[*]", "5", model=Three(counts={"b": 1, "a": 2})).counts == {"b": 5, "a": 5}
    assert edited("set", "counts[0:30]", "5", model=Three(counts={"a": 2})).counts == {"0:30": 5, "a": 2}


@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        (("delete", "children[*]", "--where", "id > 99"), 0, "no element of children[*] matches id > 99"),
        (("delete", "children[0]", "--where", "id = 0"), 2, "children[0] has no wildcard"),
        (("delete", "children[*]", "--where", "idd = 0"), 2, "idd"),
        (("set", "children[*].level", "40 - id", "--expr"), 2, "children[41].level: -1 does not fit uint32"),
    ],
)
def test_the_file_stays_and_the_cause_is_named(cli, words, status, says):
    outcome = cli(words[0], data := family().SerializeToString(), *words[1:], *KITCHEN, "--in-place")
    assert outcome.status == status and says in outcome.err and Path("in.pb").read_bytes() == data


@pytest.mark.parametrize("few", [0, 100])
def test_examples_and_events_are_dropped_by_a_condition(monkeypatch, few):
    monkeypatch.setattr(walking, "FEW", few)
    examples = protoloupe.from_bytes(b"", type="tensorflow.Example", container="tfrecord")
    events = protoloupe.from_bytes(b"", type="tensorflow.Event", container="tfrecord")
    label = '.features.feature["label"].int64_list.value'
    for at in range(8):
        examples.set(f"[+]{label}[+]", at % 4), events.set("[+].step", 300 * at)
    examples.delete("[*]", where="label = 3"), events.delete("[*]", where="step > 1000")
    examples.set(f"[*]{label}[0]", 500, where="label = 0")
    assert examples.get(f"[*]{label}[*]") == [500, 1, 2] * 2
    assert events.get("[*].step") == [0, 300, 600, 900] and events.get("[*].step", where="step > 300") == [600, 900]
    assert examples.check() == events.check() == []


def test_a_terminal_is_told_how_many_elements_an_edit_chose(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    outcome = cli("delete", family().SerializeToString(), "children[*]", "--where", "id < 7", *KITCHEN, "-o", "out.pb")
    assert outcome.err.endswith("protoloupe: children[*]: 7 elements chosen\n")


def test_a_feature_named_as_in_sql_gets_its_path_as_a_hint(cli):
    reviews = PROJECT / "resources" / "samples" / "reviews.tfrecord"
    outcome = cli("set", reviews, "[*].stars", "1", "--where", "stars = 2", "-o", "out")
    assert outcome.status == 2 and 'did you mean features.feature["stars"]?' in outcome.err

"""The quick ways to search give what a visit to every node does."""

from unittest.mock import patch

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis.search import Mode, SearchQuery, find, list_matches, listing, regexes
from tests.analysis.plain_records import list_of, records

QUERIES = [
    *(SearchQuery(text) for text in ("a", "1", "0", "-1", "7", "nan", "true", "false", "CALM", "中")),
    SearchQuery("éA", Mode.TEXT, ignore_case=True),
    SearchQuery("a", Mode.TEXT, whole=True),
    SearchQuery("", whole=True),
    SearchQuery(r"\d{2}|\W", Mode.REGEX),
    SearchQuery(".*", Mode.REGEX, whole=True),
    SearchQuery("a", Mode.ENUM, ignore_case=True),
    SearchQuery("a", Mode.FIELD),
    SearchQuery("2", Mode.FIELD),
    SearchQuery("01", Mode.HEX),
]


@settings(max_examples=settings().max_examples // 5)
@given(records(), st.booleans(), st.sampled_from([0, 0, 1]), st.randoms(use_true_random=False))
def test_the_list_is_that_of_the_nodes(case, is_stream, cut, chance):
    items = list_of(*case, is_stream, cut)
    with patch.object(listing, "_MANY", chance.choice([0, 2])):
        for query in chance.sample(QUERIES, 5):
            expected = [(match.node.path, match.value, match.offset) for match in find(items, query)]
            assert list(list_matches(items, query)) == expected


def test_many_matches_make_few_nodes():
    items = list_of("kitchen.Three", [b"\x08\x07"] * 1000, is_stream=False)
    with patch.object(items, "_element", wraps=items._element) as made:
        found = list(list_matches(items, SearchQuery("7")))
    assert (len(found), found[-1]) == (1000, ("children[999].id", "7", 0))
    assert made.call_count < 20


_ATOMS = [r"\d", r"\W", r"\-", r"\b", "[a-c]", "[^a]", "[]a]", "a", "K", "é", ".", "(a|1)", "(?=1)", "|", "^", "}", "{"]
_PIECES = st.sampled_from([*_ATOMS, "*", "+", "?", "{2}", "{0}", "{1,2}", "{,2}", "{}"])


@settings(max_examples=settings().max_examples * 2)
@given(st.lists(_PIECES, min_size=1, max_size=5).map("".join), st.booleans())
def test_every_match_of_an_expression_holds_a_required_run(expression, ignore_case):
    try:
        pattern = regex.compile(expression, regex.IGNORECASE if ignore_case else 0)
    except regex.error:
        return
    runs = regexes.required_runs(expression, ignore_case)
    for text in ("aa11kK-", "1a-1{}bA", "É٣٣\u212aé", "a{}1]}a{", *"a1k-é{}"):
        if runs and pattern.search(text):
            assert any(run.find(text.encode(), 0) >= 0 for run in runs)


@pytest.mark.parametrize(("expression", "length"), [(r"\d{9}", 9), (r"\b\d{3}-\d{4,}?", 8), (r"\w+x?(ab)c", 1)])
def test_the_longest_run_is_required(expression, length):
    assert [run.reach for run in regexes.required_runs(expression, False)] == [length]

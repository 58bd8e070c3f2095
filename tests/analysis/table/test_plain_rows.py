"""The kernel writes the rows that the tree does."""

import random
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protoloupe.analysis import leaves
from protoloupe.analysis.table import export, plain_rows
from protoloupe.analysis.table.table import Table
from protoloupe.bulk.batches import batches
from tests.analysis.plain_records import list_of, records
from tests.analysis.table.test_table import examples, review
from tests.kitchen import document, oracle_type


def exported(items, form):
    return b"".join(export.EXPORTERS[form](Table(items)))


def through_the_tree(items, form):
    with patch.object(plain_rows, "record_type", return_value=None):
        return exported(items, form)


@settings(max_examples=settings().max_examples // 5)
@given(records(), st.booleans(), st.sampled_from([0, 0, 1]), st.sampled_from([20, 50_000]))
def test_the_kernel_and_the_tree_export_the_same(case, is_stream, cut, max_slots):
    items = list_of(*case, is_stream, cut)
    with patch.object(leaves, "_MAX_SLOTS", max_slots):
        for form in export.EXPORTERS:
            assert exported(items, form) == through_the_tree(items, form)


@pytest.mark.parametrize("seed", range(6))
def test_a_column_may_first_appear_in_any_batch(seed):
    three, chance = oracle_type("kitchen.Three"), random.Random(seed)
    kinds = [three(id=1), three(word="w"), three(tags=["a"]), three(child={"id": 2})]
    payloads = [each.SerializeToString() * copies for each in kinds for copies in (1, 2)]  # twice is not plain
    runs = [each for each in chance.sample(payloads, 5) for _ in range(3)] + payloads[:1] * 9
    items = list_of("kitchen.Three", runs, is_stream=True)

    def small_batches(*arguments, **options):
        (whole,) = batches(*arguments, **options)
        return (whole.sliced(at, at + 3) for at in range(0, whole.length, 3))

    with patch.object(plain_rows, "batches", small_batches):
        assert exported(items, "csv") == through_the_tree(items, "csv")


@pytest.mark.parametrize("form", export.EXPORTERS)
def test_usual_records_never_become_nodes(form):
    message = oracle_type("kitchen.Three")(id=1, tags=["a", "b"], counts={"x": 1}, children=[{"ratio": 0.5}])
    reviews = examples(review(b"good", 5), review(b"bad, =worse", 1, 2))
    lists = [
        list_of("kitchen.Three", [message.SerializeToString(), b""], is_stream=False),
        list_of("kitchen.Three", [b"\x08\x01", b""], is_stream=True),
        document(reviews, "tensorflow.Example", ("tfrecord",)).root,
    ]
    for items in lists:
        expected = through_the_tree(items, form)
        with patch.object(export, "read_row", side_effect=AssertionError):
            assert exported(items, form) == expected

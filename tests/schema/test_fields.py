"""The tree and the writers read odd encodings by the same rules, which are those of Google's runtime."""

import pytest
from google.protobuf import json_format, text_format
from hypothesis import given

from protoloupe.containers.protocols import Context
from protoloupe.notation import write_message
from protoloupe.storage.rope import Rope
from tests.kitchen import canonical, document, oracle_type, rebuilt, registry, typed_encodings
from tests.support import oracle_pool


@pytest.mark.parametrize(("notation", "parse"), [("text", text_format.Parse), ("json", json_format.Parse)])
@given(typed_encodings())
def test_the_tree_and_the_writers_give_the_same_values(notation, parse, case):
    name, data = case
    message_class, root = oracle_type(name), document(data, name).snapshot.root
    context = Context(registry(), root.layout.descriptor)
    text = "".join(write_message(Rope(data), context, notation, losses=[]))

    in_tree = canonical(rebuilt(root, message_class()))
    assert canonical(parse(text, message_class(), descriptor_pool=oracle_pool())) == in_tree
    assert canonical(message_class.FromString(data)) == in_tree

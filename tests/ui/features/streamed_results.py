"""What the tests of Find and of comparisons share."""

from tests.kitchen import oracle_type

Three = oracle_type("kitchen.Three")
MESSAGE = Three(id=1, display_name="<b>Cat</b>", children=[Three(word="cat"), Three(word="dog"), Three(word="a cat")])


def listed(qtbot, view):
    qtbot.waitUntil(lambda: view.results.ending is not None)
    return [row.path for row in view.results.rows]

import re

import pytest
from PySide6.QtCore import QUrl

from protoloupe.schema.registry import Registry
from protoloupe.ui.features.schemas.browser import SchemaBrowser
from tests.support import SHARED, needs_shared
from tests.ui.window_rig import WindowRig, three

SHOP = """
syntax = "proto2";
package shop;
// An <b>order</b> & its <a href="file:///x">lines</a>.
message Order {
  message Item { optional string sku = 1; }
  repeated Item lines = 1;
  optional State state = 2;
  map<string, shop.Item> spares = 3;
  extensions 100 to 199;
}
message Item { optional int32 count = 1; }
enum State { OPEN = 0; }
extend Order { optional int32 rush = 100; }
service Till { rpc Pay(Order) returns (Item); }
"""


@pytest.fixture
def rig(qtbot, tmp_path):
    (tmp_path / "shop.proto").write_text(SHOP)
    return WindowRig(qtbot, tmp_path, Registry.load([tmp_path / "shop.proto"]))


def browser_of(rig):
    rig.settle()
    browser = rig.workspace.tabs.currentWidget()
    assert isinstance(browser, SchemaBrowser)
    return browser


def search(rig, text):
    rig.press("Ctrl+B", "Ctrl+A")
    rig.type(text)
    return browser_of(rig)


def lines(browser):
    return browser.text.toPlainText().splitlines()


def fragments(browser):
    block = browser.text.document().begin()
    while block.isValid():
        yield from ((each.fragment().text(), each.fragment().charFormat()) for each in block)
        block = block.next()


def links(browser):
    return [(text, form.anchorHref()) for text, form in fragments(browser) if form.anchorHref()]


def marked(browser):
    return "".join(text for text, form in fragments(browser) if form.background().style().value)


def follow(rig, text):
    browser = browser_of(rig)
    browser.text.anchorClicked.emit(QUrl(dict(links(browser))[text]))
    return lines(browser_of(rig))


def test_the_list_is_a_sound_model_with_and_without_a_search(rig, qtmodeltester):
    browser = search(rig, "shop.")
    qtmodeltester.check(browser.model)
    package = browser.model.index(0, 0)
    rows = [[browser.model.index(row, column, package).data() for column in (0, 1)] for row in range(5)]
    assert dict(rows) == {
        "Item": "message",
        "Order": "message",
        "Order.Item": "message",
        "State": "enum",
        "Till": "service",
    }
    browser.search.clear()
    rig.settle()
    qtmodeltester.check(browser.model)
    assert browser.model.packages[0].name == "shop" and "onnx" in [each.name for each in browser.model.packages]


def test_a_page_links_both_ways_and_a_comment_stays_text(rig):
    browser = search(rig, "shop.order")
    assert {"Used in: Till", "Uses: Item, Order.Item, State"} <= set(lines(browser))
    assert '// An <b>order</b> & its <a href="file:///x">lines</a>.' in lines(browser)
    assert all(re.fullmatch(r"link:\d+", target) for _, target in links(browser))
    assert follow(rig, "Item")[0] == "shop.Order.Item"  # the last such link is in the text, where the inner one wins
    rig.press("Alt+Left")
    assert follow(rig, "State")[::2][:2] == ["shop.State", "Used in: Order"]
    assert not browser.new.isEnabled()
    assert "service Till {" in follow(rig, "shop.proto")


def test_a_search_goes_to_the_best_name_and_leaves_one_step_of_history(rig):
    browser = search(rig, "item")
    assert lines(browser)[0] == "shop.Item"
    rig.press("Down")
    assert lines(browser)[0] == "shop.Order.Item"
    rig.press("Alt+Left", "Alt+Left")
    assert lines(browser)[0] == "shop" and not browser.back.isEnabled()
    assert search(rig, "no such thing").model.rowCount() == 0 and "No type" in rig.status_message


@pytest.mark.parametrize(
    ("path", "title", "field"),
    [
        ("lines[0].sku", "shop.Order.Item", "sku"),
        ('spares["a"]', "shop.Order", "spares"),
        ("(shop.rush)", "shop.proto", "rush"),
    ],
)
def test_f12_marks_the_field_and_escape_goes_back(rig, path, title, field):
    rig.open(bytes.fromhex("0a030a0178 1a050a01611200 a00601"), "shop.Order")
    rig.go(path)
    rig.press("F12")
    assert (lines(browser_of(rig))[0], marked(browser_of(rig))) == (title, field)
    rig.press("Escape")
    assert rig.selected == path and rig.tree.hasFocus()


def test_a_type_starts_a_new_message(rig):
    rig.click(search(rig, "shop.item").new)
    rig.session.edit("", lambda document: document.set("count", "3"))
    assert (rig.session.document.message_type.full_name, rig.data) == ("shop.Item", b"\x08\x03")


def test_the_open_file_is_read_as_a_type_and_keeps_its_edits(rig):
    rig.open(three(id=5), raw=True)
    rig.go("1")
    rig.enter("6")
    rig.run("diff.saved")  # so that no document is in front
    rig.click(search(rig, "shop.item").read_as)
    assert rig.rows(0, 1) == [("count", "6")] and rig.session.document.is_modified
    with rig.answering("Discard"):
        rig.press("Ctrl+W")
    assert not search(rig, "shop.item").read_as.isEnabled()


@needs_shared
def test_mir_is_shown_with_the_relations_of_its_published_page(rig):
    page = (SHARED / "generated-code" / "mir-schema-page.txt").read_text("utf-8")
    published = re.findall(
        r"(Used in: .*)[^=]*? (\w+ = \d+)", page
    )  # with the first member, which tells the types apart
    browser, shown = search(rig, "mir."), []
    package = browser.model.index([each.name for each in browser.model.packages].index("mir"), 0)
    for row in range(browser.model.rowCount(package)):
        browser.list.setCurrentIndex(browser.model.index(row, 0, package))
        text = lines(browser_of(rig))
        shown += [(line, " ".join(text)) for line in text if line.startswith("Used in")]
    assert sorted(line for line, _ in shown) == sorted(re.findall("Used in: .*", page))
    assert published and all(any(used == line and member in text for line, text in shown) for used, member in published)

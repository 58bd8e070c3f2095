"""The schema browser: a tab with a searchable list of types, and a page for the chosen one."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Final

from PySide6.QtCore import QEvent, QModelIndex, QObject, Qt, QUrl
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QFrame,
    QHeaderView,
    QLineEdit,
    QSplitter,
    QTextBrowser,
    QToolButton,
    QTreeView,
    QWidget,
)

from protoloupe.schema.registry import Registry
from protoloupe.ui.core.latest_jobs import LatestJobs
from protoloupe.ui.core.session import Session
from protoloupe.ui.core.workspace import Workspace
from protoloupe.ui.features.schemas.definition_pages import MARK, Address, DefinitionPage, page_at
from protoloupe.ui.features.schemas.type_list import Package, TypeListModel, best_match, packages_in
from protoloupe.ui.widgets import layouts, theme
from protoloupe.ui.widgets.controls import button, literal
from protoloupe.ui.widgets.row_delegate import RoomyRows

_READING: Final = "Reading schemas"
_MAX_ROWS_EXPANDED: Final = 500
_WITHIN: Final = Qt.ShortcutContext.WidgetWithChildrenShortcut
_LIST_KEYS: Final = (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown)


def show_browser(workspace: Workspace, address: Address | None = None) -> SchemaBrowser:
    """Bring the window's one schema browser to the front, creating it if need be."""
    tabs = workspace.tabs
    browser = next((each for at in range(tabs.count()) if isinstance(each := tabs.widget(at), SchemaBrowser)), None)
    if browser:
        tabs.setCurrentWidget(browser)
    else:
        workspace.open_tab(browser := SchemaBrowser(workspace), "Schemas")
    if address:
        browser.search.clear()
        browser.go(address)
    (browser.text if address else browser.search).setFocus()
    return browser


class SchemaBrowser(QSplitter):
    """The tab for browsing schemas: a searchable list of types, and the definition of the chosen one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(childrenCollapsible=False)
        self.page: DefinitionPage | None = None
        self._workspace = workspace
        self._session = workspace.session or next(reversed(workspace.sessions), None)  # the one last in front
        self._history: list[Address] = []
        self._position = -1
        self._guess: Address | None = None  # where the search last led
        self._latest = LatestJobs(workspace.jobs, self)
        self._is_following = False
        self.model = TypeListModel(self)
        self.search = QLineEdit(placeholderText="Search types", clearButtonEnabled=True)
        self.list = QTreeView(headerHidden=True, uniformRowHeights=True)
        self.text = QTextBrowser(openLinks=False)
        self.back = self._stepper("Back", Qt.ArrowType.LeftArrow, QKeySequence.StandardKey.Back, -1)
        self.forward = self._stepper("Forward", Qt.ArrowType.RightArrow, QKeySequence.StandardKey.Forward, 1)
        self.new = button("&New message of this type", lambda: workspace.new_document(self.message_name))
        self.read_as = button("", self._read_as)
        self._lay_out()
        self.search.installEventFilter(self)
        QShortcut(QKeySequence.StandardKey.Find, self, self._begin_search, context=_WITHIN)
        self.search.textChanged.connect(self._list)
        self.search.returnPressed.connect(self.text.setFocus)
        self.list.selectionModel().currentChanged.connect(self._on_row_chosen)
        self.text.anchorClicked.connect(self._follow_link)
        workspace.registry_changed.connect(self._on_registry_changed)
        workspace.current_changed.connect(self._on_document_changed)
        workspace.session_closed.connect(self._on_document_closed)
        self._enable()
        self._list()

    @property
    def message_name(self) -> str | None:
        entry = self.page.entry if self.page else None
        return entry.full_name if entry and entry.kind == "message" else None

    def go(self, address: Address) -> None:
        if self._history[self._position : self._position + 1] != [address]:
            self._history[self._position + 1 :] = [address]
            self._position += 1
        self._render()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._session:
            self._workspace.activate(self._session)
        else:
            event.ignore()

    def closeEvent(self, event: QEvent) -> None:
        self._latest.drop_all()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and getattr(self, "page", None):
            self._render()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The list's keys work while the user types a search."""
        if event.type() == QEvent.Type.KeyPress and isinstance(event, QKeyEvent) and event.key() in _LIST_KEYS:
            return QApplication.sendEvent(self.list, event)
        return False

    def _lay_out(self) -> None:
        self.list.setModel(self.model)
        self.list.setItemDelegate(RoomyRows(self.list))
        self.list.setIndentation(14)
        self.list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.list.header().setStretchLastSection(False)
        self.list.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.list.setColumnWidth(1, self.fontMetrics().horizontalAdvance("message") + 14)
        self.text.document().setDocumentMargin(16)
        self.search.setFixedHeight(self.new.sizeHint().height())
        buttons = self.back, self.forward, layouts.STRETCH, self.new, self.read_as
        for top, body in (((self.search,), self.list), (buttons, self.text)):
            layouts.column(layouts.row(*top, margins=(8, 6, 8, 6), spacing=6), body, on=QWidget(self), spacing=0)
            body.setFrameShape(QFrame.Shape.NoFrame)
        self.setSizes([400, 880])
        self.setFocusProxy(self.search)
        for widget, name in ((self.search, "Search types"), (self.list, "Types"), (self.text, "Definition")):
            widget.setAccessibleName(name)

    def _stepper(self, name: str, arrow: Qt.ArrowType, keys: QKeySequence.StandardKey, by: int) -> QToolButton:
        made = QToolButton(arrowType=arrow, autoRaise=True)
        made.setAccessibleName(name)
        made.setToolTip(f"{name} ({QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)})")
        made.clicked.connect(lambda: self._step(by))
        QShortcut(keys, self, made.click, context=_WITHIN)
        return made

    def _begin_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _list(self) -> None:
        self._latest.run(
            "list", _READING, partial(packages_in, self._workspace.registry, self.search.text()), self._show_list
        )

    def _show_list(self, packages: list[Package]) -> None:
        self.model.show(packages)
        search, room = self.search.text().strip().lower(), _MAX_ROWS_EXPANDED
        for row, package in enumerate(packages):
            if (search or package.schema.source) and (room := room - len(package.entries)) >= 0:
                self.list.expand(self.model.index(row, 0))
        if search and packages:
            package, entry = best_match(packages, search)
            if self._position >= 0 and self._history[self._position] is self._guess:
                del self._history[self._position :]  # Back does not visit what each letter found
                self._position -= 1
            self._guess = Address(package.schema, "definition", entry.full_name)
            self.go(self._guess)
        elif search:
            self._workspace.tell("No type has that in its name")
        elif self.page:
            self._select_row(self.page)
        elif not self._history:
            self.list.setCurrentIndex(self.model.index(0, 0))

    def _on_row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._is_following:
            package, entry = self.model.at(index)
            schema = package.schema
            self.go(
                Address(schema, "definition", entry.full_name) if entry else Address(schema, "package", package.name)
            )

    def _step(self, by: int) -> None:
        self._position += by
        self._render()

    def _render(self) -> None:
        address = self._history[self._position]
        self._latest.run(
            "page", _READING, partial(page_at, address, theme.colours(), theme.monospace().family()), self._show_page
        )

    def _show_page(self, page: DefinitionPage) -> None:
        self.page = page
        self.text.setHtml(page.markup)
        if page.address.member:
            self.text.scrollToAnchor(MARK)
            bar = self.text.verticalScrollBar()
            bar.setValue(bar.value() - (self.text.height() // 3 if bar.value() < bar.maximum() else 0))
        self._select_row(page)
        self._enable()

    def _select_row(self, page: DefinitionPage) -> None:
        address, entry = page.address, page.entry
        self._is_following = True
        names = (entry.package, entry.full_name) if entry else (address.name, "")
        self.list.setCurrentIndex(row := self.model.find(address.schema, *names))
        self.list.scrollTo(row)
        self._is_following = False

    def _follow_link(self, url: QUrl) -> None:
        if self.page:
            self.go(self.page.links[int(url.path())])

    def _enable(self) -> None:
        self.back.setEnabled(self._position > 0)
        self.forward.setEnabled(self._position < len(self._history) - 1)
        self.new.setEnabled(self.message_name is not None)
        self.read_as.setEnabled(bool(self.message_name and self._session))
        name = literal(self._session.state.name[:40]) if self._session else "the open file"
        self.read_as.setText(f"&Read {name} as this type")

    def _read_as(self) -> None:
        if session := self._session:
            choice = partial(replace, registry=self._workspace.registry, type_name=self.message_name, raw=False)
            self._workspace.activate(session)
            session.edit("Changing the type", lambda document: document.reread(choice(document.options)))

    def _on_document_changed(self, session: Session | None) -> None:
        self._session = session or self._session
        self._enable()

    def _on_document_closed(self, session: Session) -> None:
        if session is self._session:
            self._session = next((each for each in self._workspace.sessions if each is not session), None)
            self._enable()

    def _on_registry_changed(self) -> None:
        """Stay on the same definition, as the new schemas have it."""
        page, registry = self.page, self._workspace.registry
        self.page, self._history, self._position = None, [], -1
        if page and (address := _counterpart(page.address, registry)):
            self.go(address)
        self._list()


def _counterpart(address: Address, registry: Registry) -> Address | None:
    for schema in registry.schemas:
        if schema is address.schema:
            return address
        if schema.source and schema.source == address.schema.source and address.kind == "definition":
            try:
                schema.pool.FindFileContainingSymbol(address.name)
            except KeyError:
                continue
            return address._replace(schema=schema)
    return None

"""One column of an SQLite database as records: `sqlite:TABLE.COLUMN`, or the one that looks most like protobuf."""

from __future__ import annotations

from dataclasses import replace

from protoloupe.containers.protocols import Context, Unwrapped
from protoloupe.containers.sources.entry_stream import EntryFraming, differences
from protoloupe.containers.sources.listing import MessageSource
from protoloupe.containers.sources.sqlite import columns
from protoloupe.containers.sources.sqlite.cells import ColumnStore
from protoloupe.containers.sources.sqlite.database import Database
from protoloupe.containers.sources.sqlite.row_facts import row_facts, row_label
from protoloupe.errors import FormatError
from protoloupe.storage.rope import Rope


class Sqlite(MessageSource):
    """The source whose entries are the cells of one column."""

    title = "an SQLite database"

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        if not self.score(data):
            raise FormatError("this is not an SQLite database, or it is an encrypted one: decrypt it first")
        database = Database(context.path) if context.path else Database.holding(data)

        def read() -> tuple[ColumnStore, Rope, list[columns.DatabaseColumn]]:
            with database.reading() as connection:
                every = columns.all_columns(connection)
                fitting = columns.fitting(connection, every, context)
                store = ColumnStore(database, columns.chosen(every, fitting, context.argument))
                return store, store.read(connection, context), fitting

        store, stream, fitting = database.while_unchanged(read)
        column, facts = store.column, row_facts(store)
        framing = EntryFraming(self.name, self.title, len(store.keys), facts, row_label(store, facts))
        if column.name in column.table.key:
            framing = replace(framing, title="a column that is its table's key", is_read_only=True)
        framing = replace(framing, address=store.row_name)
        return Unwrapped(
            stream,
            lambda edited: store.edited_bytes(differences(stream, edited)),
            note=column.title,
            lasting_name=f"{self.name}:{column.argument}",
            choices=[f"{self.name}:{other.argument}" for other in fitting if other != column],
            framing=framing,
            store=store if context.path else None,
        )

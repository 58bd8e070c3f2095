"""The one family of errors. Each message is a sentence for the user that names the cause."""


class ProtoloupeError(Exception):
    """Something could not be done. Nothing was changed."""


class FileError(ProtoloupeError):
    """A file could not be read or written."""


class FileChangedError(FileError):
    """Another program changed the file after it was opened."""


class FormatError(ProtoloupeError):
    """The bytes or the text are not in the form that was asked for."""


class UnsupportedError(FormatError):
    """The bytes are in a valid form that cannot be read here."""


class SchemaError(ProtoloupeError):
    """A schema could not be loaded, or lacks the type that was asked for."""


class PathError(ProtoloupeError):
    """A path is malformed or names nothing."""


class EditError(ProtoloupeError):
    """A value does not fit its field, or the edit makes no sense there."""


class LimitError(ProtoloupeError):
    """The input is past a stated limit."""


class QueryError(ProtoloupeError):
    """SQL is malformed, is not allowed, or failed as it ran."""

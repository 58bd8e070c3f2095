"""Reads the calls of a HAR file. A save replaces the text of each edited body, and no other character."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, Final, NamedTuple
from urllib.parse import unquote

from protoloupe import progress
from protoloupe.containers.encodings import charset
from protoloupe.containers.protocols import Context, Problem
from protoloupe.containers.sources.calls import bodies, body_edits, har_body, json_spans
from protoloupe.containers.sources.calls.bodies import BodyReader
from protoloupe.containers.sources.calls.body_format import BodyFormat
from protoloupe.containers.sources.calls.call import Call, Recording, header_map
from protoloupe.containers.sources.calls.har_body import HarBody, LostBody
from protoloupe.containers.sources.entry_stream import Changes
from protoloupe.errors import EditError, FormatError, UnsupportedError
from protoloupe.storage.rope import Rope

_MESSAGE_IN_URL: Final = re.compile(r"(?<=[?&]message=)[^&#]*")
_HOLDERS: Final = {"request": "postData", "response": "content"}
_EPOCH: Final = datetime.fromtimestamp(0, UTC)

_TextEdit = tuple[int, int, str]


class _Place(NamedTuple):
    """Where a message lies."""

    entry: int  # the offset of its entry in the text
    side: str  # "request" or "response"
    format: BodyFormat | None  # as the body proved to be; None for a message in the URL
    span: body_edits.Span = (0, 0)


class HarArchive:
    """One HAR file: its recording, and where in the file each message of that lies."""

    def __init__(self, data: Rope, context: Context) -> None:
        self.recording = Recording(context)
        self._data, self._context = data, context
        self._places: list[_Place] = []  # one for each message of the recording
        self._by_mitmproxy = False

    def read(self) -> None:
        text = self._text()
        try:
            for entry in self._entries(text):
                progress.report("Reading calls", entry.start, len(text))
                self._read_entry(_object(entry.value), entry.start)
        except json.JSONDecodeError as error:
            where = charset.place(text, error.pos)
            self.recording.problems.append(Problem(f"the JSON is cut off or broken at {where}, and is read no further"))

    def rewrite(self, changes: Changes) -> Rope:
        text = self._text()
        by_body: dict[_Place, dict[body_edits.Span, bytes]] = {}
        for number, message in changes.items():
            place = self._places[number]
            by_body.setdefault(place._replace(span=(0, 0)), {})[place.span] = message or b""
        parts, at = [], 0
        edits = (edit for place, messages in by_body.items() for edit in self._edits(text, place, messages))
        for start, end, new in sorted(edits):
            parts += [text[at:start], new]
            at = end
        return charset.write_text([*parts, text[at:]], self._data)

    def _text(self) -> str:
        try:
            return "".join(charset.read_text(self._data, "a HAR file"))
        except FormatError as error:
            raise UnsupportedError(str(error)) from error

    def _entries(self, text: str) -> Iterator[json_spans.JsonMember]:
        at = 0
        for key in ("log", "entries"):
            found = {
                member.key: member
                for member in json_spans.members(text, at, until=key)
                if member.key in (key, "creator")
            }
            if key not in found:
                raise FormatError(f"the data is not a HAR file: it has no {key!r}")
            at = found[key].start
            self._by_mitmproxy = "creator" in found and "mitmproxy" in str(found["creator"].value)
        return json_spans.members(text, at)

    def _read_entry(self, entry: dict[str, Any], at: int) -> None:
        recording, call = self.recording, self.recording.new_call()
        request, response = _object(entry.get("request")), _object(entry.get("response"))
        started, ended = _times(entry)
        verb, url = _text(request.get("method")), _text(request.get("url"))
        reader = bodies.start_request(recording, call, verb, url, _headers(request, "request"), started)
        if len(self._places) < len(recording.times):
            self._places.append(_Place(at, "request", None))
        self._read_body(reader, request, at, "request", started)
        if (status := _number(response.get("status"))) and status > 0:
            reader = bodies.start_response(recording, call, status, _headers(response, "response"))
            self._read_body(reader, response, at, "response", ended)
            _note_missing_trailers(call)
        else:
            cause = _text(response.get("_error") or response.get("_failureText"))
            call.note(f"no response came: {cause}" if cause else "no response came")

    def _read_body(self, reader: BodyReader, side: dict[str, Any], at: int, name: str, time: int) -> None:
        if reader.call.verb in bodies.VERBS_WITH_NO_MESSAGES:
            return
        try:
            body = self._body(side, name)
        except LostBody as lost:
            if reader.format.is_stated:
                reader.call.note(f"the {name} {lost}")
                reader.call.has_lost_body = True
            return
        reader.format, reader.spans = body.format, []
        reader.feed(body.data, time)
        reader.finish(time)
        format = reader.format._replace(content_encoding=body.format.content_encoding)
        self._places += [_Place(at, name, format, span) for span in reader.spans]

    def _body(self, side: dict[str, Any], name: str) -> HarBody:
        holder, format = _object(side.get(_HOLDERS[name])), BodyFormat.of(_headers(side, name))
        return har_body.read_body(holder, _stated_size(side, name), format, self._by_mitmproxy)

    def _edits(self, text: str, place: _Place, messages: dict[body_edits.Span, bytes]) -> Iterator[_TextEdit]:
        side = json_spans.member_at(text, place.entry, place.side)
        assert side
        if place.format is None:
            yield from self._url_edits(text, side, messages[0, 0])
            return
        old = self._body(side.value, place.side)
        data = body_edits.edited_body(old.data, place.format, messages, self._context)
        stated_size = _stated_size(side.value, place.side)
        new, spelling = har_body.spell_body(data, old, stated_size, self._by_mitmproxy)
        holder = json_spans.member_at(text, side.start, _HOLDERS[place.side])
        member = holder and isinstance(holder.value, dict) and json_spans.member_at(text, holder.start, "text")
        if not holder or not member:
            raise EditError(f"the HAR file has no text for this {place.side}, so there is none to change")
        yield _replaced(text, member, new)
        if spelling != old.spelling:
            stated = json_spans.member_at(text, holder.start, "encoding")
            yield _replaced(text, stated, spelling) if stated else (member.end, member.end, f',"encoding":"{spelling}"')

    def _url_edits(self, text: str, request: json_spans.JsonMember, message: bytes) -> Iterator[_TextEdit]:
        url = json_spans.member_at(text, request.start, "url")
        assert url
        value = body_edits.edited_query_value(url.value, message, self._context)
        yield _replaced(text, url, _MESSAGE_IN_URL.sub(value, url.value, count=1))
        for index, pair in enumerate(_list(request.value.get("queryString"))):
            is_copy = _object(pair).get("name") == "message"
            if is_copy and (copy := json_spans.member_at(text, request.start, "queryString", index, "value")):
                yield _replaced(text, copy, unquote(value))


def _note_missing_trailers(call: Call) -> None:
    if not call.status:
        call.note("the file does not hold its trailers, and so its status")


def _replaced(text: str, member: json_spans.JsonMember, new: str) -> _TextEdit:
    return member.start, member.end, json.dumps(new, ensure_ascii=text.isascii())


def _headers(side: dict[str, Any], name: str) -> dict[str, str]:
    listed = map(_object, _list(side.get("headers")) + _list(side.get("trailers")))
    headers = header_map((_text(each.get("name")), _text(each.get("value"))) for each in listed)
    return {"content-type": _text(_object(side.get(_HOLDERS[name])).get("mimeType"))} | headers


def _stated_size(side: dict[str, Any], name: str) -> int | None:
    size = _number(side.get("bodySize") if name == "request" else _object(side.get("content")).get("size"))
    return size if size is not None and size >= 0 else None


def _times(entry: dict[str, Any]) -> tuple[int, int]:
    """When the request started and the response ended, in nanoseconds; 0 if the entry does not say."""
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(_text(entry.get("startedDateTime")))
        started = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1) * 1000
        lasted = entry.get("time")
        ended = started + (max(round(lasted * 1e6), 0) if isinstance(lasted, int | float) else 0)
        if started > 0 and ended < 2**63:
            return started, ended
    return 0, 0


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: object) -> str:
    """JSON can spell half a surrogate pair, which no label or column can hold."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _number(value: object) -> int | None:
    """Some tools write 200 as 200.0 or "200"."""
    with suppress(ValueError, OverflowError):
        return int(float(value)) if isinstance(value, int | float | str) else None
    return None

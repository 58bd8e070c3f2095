"""A HAR file as a source of messages. Any JSON is scored here, so the reader is imported only for a HAR."""

import re
from typing import Final

from protoloupe.containers.encodings import charset
from protoloupe.containers.protocols import Context, Unwrapped
from protoloupe.containers.sources.listing import MessageSource
from protoloupe.storage.rope import Rope

_START: Final = re.compile(r'\ufeff?\s*\{\s*"log"\s*:\s*\{')
_OWN_KEY: Final = re.compile(r'"(?:startedDateTime|httpVersion|postData|bodySize|mimeType)"\s*:|"entries"\s*:\s*\[\s*]')
_SAMPLE_SIZE: Final = 64 << 10


class Har(MessageSource):
    """An HTTP Archive, as browsers and proxies export it."""

    title = "a HAR file"

    def score(self, data: Rope) -> float:
        encoding = "utf-16" if len(charset.bom_of(data)) == 2 else "utf-8"
        if not _START.match(data.read(0, 256).decode(encoding, "replace")):
            return 0.0
        return float(bool(_OWN_KEY.search(data.read(0, _SAMPLE_SIZE).decode(encoding, "replace"))))

    def unwrap(self, data: Rope, context: Context) -> Unwrapped:
        from protoloupe.containers.sources.calls.entries import open_recording
        from protoloupe.containers.sources.calls.har_archive import HarArchive

        archive = HarArchive(data, context)
        archive.read()
        return open_recording(self, archive.recording, rewrite=archive.rewrite)

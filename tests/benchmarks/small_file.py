"""Open a small file in a new process, and print the processor time from the first import to the open document.

With `first` after the file, the catalogue has only the 18 formats of the first release.
"""

import json
import sys
import time
from pathlib import Path

start = time.process_time()

from protoloupe.document.document import Document, Options  # noqa: E402
from protoloupe.schema import catalogue, registry  # noqa: E402

if sys.argv[2:] == ["first"]:
    paused = time.process_time()
    index = json.loads((catalogue.folder() / catalogue.INDEX_NAME).read_bytes())
    fewer = json.dumps({name: entry for name, entry in index.items() if name in registry._FIRST_FORMATS}).encode()
    read_bytes = Path.read_bytes
    Path.read_bytes = lambda path: fewer if path.name == catalogue.INDEX_NAME else read_bytes(path)
    start += time.process_time() - paused

Document.open(Path(sys.argv[1]), Options())
print(time.process_time() - start)

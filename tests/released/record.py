"""Add to `commands.json` what the installed release makes of the cases that it lacks. Recorded results never change.

Run it with a release's own Python: `python -m tests.released.record`.
"""

import json

from tests.released.cases import COMMANDS, RECORDED, outcome

if __name__ == "__main__":
    results = json.loads(RECORDED.read_text("utf-8")) if RECORDED.exists() else {}
    results |= {command: outcome(command) for command in COMMANDS if command not in results}
    RECORDED.write_text(json.dumps(results, indent=1, ensure_ascii=False) + "\n", "utf-8")

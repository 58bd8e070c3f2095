"""The one table of actions. To add a feature's, import its `ACTIONS` and list them here."""

from typing import Final

from protoloupe.ui.core.action import Action
from protoloupe.ui.features.diff.actions import ACTIONS as DIFF
from protoloupe.ui.features.edit import actions as editing
from protoloupe.ui.features.edit import clipboard
from protoloupe.ui.features.files import actions as files
from protoloupe.ui.features.find.actions import ACTIONS as FIND
from protoloupe.ui.features.inspector.actions import ACTIONS as INSPECTOR
from protoloupe.ui.features.reading.actions import ACTIONS as READING
from protoloupe.ui.features.recovery.actions import ACTIONS as RECOVERY
from protoloupe.ui.features.schemas.actions import ACTIONS as SCHEMAS
from protoloupe.ui.features.sizes.actions import ACTIONS as SIZES
from protoloupe.ui.features.table.actions import ACTIONS as TABLE
from protoloupe.ui.features.tensor.actions import ACTIONS as TENSOR
from protoloupe.ui.shell import app_actions, view_actions

ACTIONS: Final[tuple[Action, ...]] = (
    *files.ACTIONS,
    *RECOVERY,
    *editing.ACTIONS,
    *clipboard.ACTIONS,
    *view_actions.ACTIONS,
    *READING,
    *app_actions.ACTIONS,
    *INSPECTOR,
    *SCHEMAS,
    *FIND,
    *DIFF,
    *SIZES,
    *TENSOR,
    *TABLE,
)

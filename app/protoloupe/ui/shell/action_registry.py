"""The one table of actions, and that of views. To add a feature's, import its `ACTIONS` or its `View` and list it."""

from typing import Final

from protoloupe.ui.core.action import Action
from protoloupe.ui.core.view import View
from protoloupe.ui.features.diff.actions import ACTIONS as DIFF
from protoloupe.ui.features.edit import actions as editing
from protoloupe.ui.features.edit import clipboard
from protoloupe.ui.features.files import actions as files
from protoloupe.ui.features.find.actions import ACTIONS as FIND
from protoloupe.ui.features.graph import actions as graph
from protoloupe.ui.features.inspector.actions import ACTIONS as INSPECTOR
from protoloupe.ui.features.links.actions import ACTIONS as LINKS
from protoloupe.ui.features.reading.actions import ACTIONS as READING
from protoloupe.ui.features.recovery.actions import ACTIONS as RECOVERY
from protoloupe.ui.features.schemas.actions import ACTIONS as SCHEMAS
from protoloupe.ui.features.sizes.actions import SIZES
from protoloupe.ui.features.table.actions import ACTIONS as TABLE_COMMANDS
from protoloupe.ui.features.table.actions import TABLE
from protoloupe.ui.features.tensor.actions import ACTIONS as TENSOR
from protoloupe.ui.features.tensor.actions import ARRAY
from protoloupe.ui.features.text import TEXT
from protoloupe.ui.shell import app_actions, view_actions
from protoloupe.ui.shell.view_area import TREE

# In the toolbar's order: Tree, Table, Graph, Text, Array, Sizes.
VIEWS: Final[tuple[View, ...]] = (
    TREE,
    TABLE,
    graph.GRAPH,
    TEXT,
    ARRAY,
    SIZES,
)

ACTIONS: Final[tuple[Action, ...]] = (
    *files.ACTIONS,
    *RECOVERY,
    *editing.ACTIONS,
    *clipboard.ACTIONS,
    *map(view_actions.action_for, VIEWS),
    *view_actions.ACTIONS,
    *READING,
    *app_actions.ACTIONS,
    *INSPECTOR,
    *SCHEMAS,
    *FIND,
    *LINKS,
    *DIFF,
    *TENSOR,
    *TABLE_COMMANDS,
    *graph.ACTIONS,
)

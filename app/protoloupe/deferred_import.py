"""Puts off a module that a library imports at its start and then hardly ever uses."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec


def defer(name: str) -> None:
    """Importing the module gives a stand-in, which imports the real one when something is first asked of it."""
    stand_in = module_from_spec(ModuleSpec(name, None))

    def forward(attribute: str) -> object:
        if attribute.startswith("__"):  # the import system's own questions
            raise AttributeError(attribute)
        if sys.modules.get(name) is stand_in:
            del sys.modules[name]
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = forward
    sys.modules.setdefault(name, stand_in)

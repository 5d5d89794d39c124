"""Keeps the names of earlier releases working, with a DeprecationWarning. `table` lists them.

Only the table is loaded at start. The rest loads when somebody uses an old name.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from tidings.compat.table import ATTRIBUTES, MODULES, NAMES, PACKAGES


def install() -> None:
    sys.meta_path.insert(0, _Finder)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (name in MODULES or name in PACKAGES or name in NAMES or name in ATTRIBUTES):
            return None
        # A file that exists wins: during an upgrade, the old handlers run on this core for a moment.
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _aliases().OldPathLoader(), is_package=name in PACKAGES)
        spec.loader = _OldNameLoader(name, spec.origin)
        return spec


class _OldNameLoader(SourceFileLoader):
    """Loads a module as usual, and then lets it and its classes answer to their old names too."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        if self.name in NAMES:
            vars(module)["__getattr__"] = partial(_old_name, self.name)
        for old, new in ATTRIBUTES.get(self.name, {}).items():
            owner, _, attribute = old.partition(".")
            setattr(getattr(module, owner), attribute, property(partial(_old_attribute, old, new)))


def _old_name(module: str, name: str) -> Any:
    if name not in NAMES[module]:
        raise AttributeError(f"module '{module}' has no attribute '{name}'")
    return _aliases().old_name(module, name)


def _old_attribute(old: str, new: str, instance: object) -> Any:
    return _aliases().old_attribute(old, new, instance)


def _aliases() -> ModuleType:
    return import_module("tidings.compat.aliases")

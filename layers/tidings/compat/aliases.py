"""Resolving an old module path, name or attribute to what has taken its place."""

import sys
import warnings
from functools import partial
from importlib import import_module
from importlib.abc import Loader
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from tidings.compat.table import MODULES, NAMES


class OldPathLoader(Loader):
    """Puts a module that has moved at its old path too. A package that held such modules stays empty."""

    def exec_module(self, module: ModuleType) -> None:
        if new := MODULES.get(module.__name__):
            _warn(module.__name__, new, stacklevel=2)
            moved = sys.modules[module.__name__] = import_module(new)
            # Another thread may have taken this placeholder meanwhile, and be waiting for it to load.
            vars(module)["__getattr__"] = partial(getattr, moved)


def old_name(module: str, name: str) -> Any:
    new = NAMES[module][name]
    new = new if ":" in new else f"{module}:{new}"
    _warn(f"{module}.{name}", new, stacklevel=3)
    return resolve_name(new)


def old_attribute(old: str, new: str, instance: object) -> Any:
    """`new` is an attribute of the instance, or a function that is given the instance."""
    _warn(old, new, stacklevel=3)
    return resolve_name(new)(instance) if ":" in new else getattr(instance, new)


def _warn(old: str, new: str, stacklevel: int) -> None:
    """`stacklevel` is as the caller would give it."""
    is_adapter = new.startswith(__package__)
    advice = (
        "see `accept`, `Request`, `Origin` and `Owner` in tidings.pipeline"
        if is_adapter
        else f"use {new.replace(':', '.')}"
    )
    warnings.warn(f"{old} is deprecated; {advice}", DeprecationWarning, stacklevel=stacklevel + 1)

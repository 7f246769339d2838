"""A private copy of a notebook's function, which cells that run later cannot change.

A function looks up a notebook's variables each time it is called. A figure that is redrawn after
an earlier cell was edited would so mix that cell's new values with results kept from the old ones.
"""

import copy
import dis
import sys
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import CellType, CodeType, FunctionType
from typing import Any


class Snapshot:
    """A function with the variables that it reads, directly or through others, as they are now.

    Arrays, tables and containers are copied, and `functools` caches start empty. Other objects,
    such as fits, are shared with the notebook, and so is all that belongs to an imported module.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._copies: dict[int, Any] = {}
        self._read: list[tuple[dict[str, Any], str, Any]] = []
        self.function = self._copy(function)

    def outdated(self) -> list[str]:
        """The variables that the notebook has since given another value."""
        return sorted({name for home, name, old in self._read if home.get(name, old) is not old})

    def _copy(self, value: Any) -> Any:
        if id(value) in self._copies:
            return self._copies[id(value)]
        if isinstance(value, FunctionType) and not _is_imported(value):
            return self._copy_function(value)
        self._copies[id(value)] = value  # a container that holds itself ends the descent here
        self._copies[id(value)] = self._copy_object(value)
        return self._copies[id(value)]

    def _copy_object(self, value: Any) -> Any:
        if type(value) is dict:
            return {key: self._copy(item) for key, item in value.items()}
        if type(value) in (list, tuple, set):
            return type(value)(map(self._copy, value))
        if isinstance(value, partial):
            return partial(
                self._copy(value.func), *self._copy(value.args), **self._copy(value.keywords)
            )
        if hasattr(type(value), "cache_clear") and not _is_imported(value):
            return lru_cache(**value.cache_parameters())(self._copy(value.__wrapped__))
        return copy.copy(value) if hasattr(type(value), "__array__") else value

    def _copy_function(self, function: FunctionType) -> FunctionType:
        home = function.__globals__
        cells = function.__closure__ or ()
        variables = {name: value for name, value in home.items() if name.startswith("__")}
        # No cell can rebind an enclosed variable, but an enclosed function may read the notebook.
        closure = tuple(CellType() if _holds_function(cell) else cell for cell in cells)
        twin = FunctionType(function.__code__, variables, function.__name__, closure=closure)
        self._copies[id(function)] = twin
        twin.__defaults__ = self._copy(function.__defaults__)
        twin.__kwdefaults__ = self._copy(function.__kwdefaults__)
        vars(twin).update(vars(function))
        for old, new in zip(cells, closure, strict=True):
            if new is not old:
                new.cell_contents = self._copy(old.cell_contents)
        for name in home.keys() & set(_global_names(function.__code__)):
            self._read.append((home, name, home[name]))
            variables[name] = self._copy(home[name])
        return twin


def _holds_function(cell: CellType) -> bool:
    return cell != CellType() and callable(cell.cell_contents)  # a cell may still be empty


def _is_imported(function: Any) -> bool:
    return function.__module__ in sys.modules.keys() - {"__main__", "builtins"}


def _global_names(code: CodeType) -> Iterator[str]:
    """The global names in some code, and in the functions and comprehensions inside it."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _global_names(step.argval)

"""Gives an object made of several native ones the same order among threads, signals and forks as each of those has."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from manybayes import _native

Method = TypeVar("Method", bound=Callable[..., Any])

changing: list[int] = []
"""The id of an object for each long call that is changing it, or waits to."""


def is_busy(owner: object) -> bool:
    """A `repr` asks, since a debugger, a callback or a log must not wait for a fit."""
    return id(owner) in changing


def reads(method: Method) -> Method:
    """Marks a method that may run beside other such methods."""
    return _in_turn(method, changes=False)


def changes(method: Method) -> Method:
    """Marks a method that needs its object alone. It must call no other marked method."""
    return _in_turn(method, changes=True)


def _in_turn(method: Method, *, changes: bool) -> Method:
    @functools.wraps(method)
    def wait_and_call(self: object, /, *arguments: object, **keywords: object) -> object:
        if changes:
            changing.append(id(self))
        try:
            return _native.in_turn(self, changes, functools.partial(method, self, *arguments, **keywords))
        finally:
            if changes:
                changing.remove(id(self))

    return cast(Method, wait_and_call)

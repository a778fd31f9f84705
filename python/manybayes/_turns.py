"""Gives an object made of several native ones the same order among threads, signals and forks as each of those has."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from manybayes import _native

Method = TypeVar("Method", bound=Callable[..., Any])


def reads(method: Method) -> Method:
    """Marks a method that may run beside other such methods."""
    return _in_turn(method, changes=False)


def changes(method: Method) -> Method:
    """Marks a method that needs its object alone. It must call no other marked method."""
    return _in_turn(method, changes=True)


def _in_turn(method: Method, *, changes: bool) -> Method:
    @functools.wraps(method)
    def wait_and_call(self: object, /, *arguments: object, **keywords: object) -> object:
        return _native.in_turn(self, changes, functools.partial(method, self, *arguments, **keywords))

    return cast(Method, wait_and_call)

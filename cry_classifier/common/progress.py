"""A hook through which a front end may show progress. The library itself never prints."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Display = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

display: ContextVar[Display | None] = ContextVar("display", default=None)


def track(items: Iterable[T], description: str, total: int | None) -> Iterable[T]:
    """Pass `items` through, advancing a progress bar if a display is set."""
    show = display.get()
    return show(items, description, total) if show else items

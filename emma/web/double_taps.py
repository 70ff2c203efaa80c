"""Gives a form that is sent twice one effect. The browser shows only the second answer, so both get the first's."""

import asyncio
import math
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Generic, TypeVar

from cachetools import TTLCache

from emma.base.ids import digest
from emma.web.forms import SentForm

T = TypeVar("T")

KEPT_FOR = 30


class DoubleTaps(Generic[T]):
    """Each form on a page carries a random `once`, which only the browser that was sent the page knows."""

    def __init__(self, is_worth_keeping: Callable[[T], bool]) -> None:
        self._is_worth_keeping = is_worth_keeping
        self._under_way: dict[str, asyncio.Event] = {}
        self._answers: MutableMapping[str, T] = TTLCache(math.inf, KEPT_FOR)

    async def once(self, where: str, form: SentForm, answer: Callable[[], Awaitable[T]]) -> T:
        if not form.fields.get("once"):
            return await answer()
        key = digest(where, repr(form.fields))
        while first := self._under_way.get(key):
            await first.wait()
        if (known := self._answers.get(key)) is not None:
            return known
        self._under_way[key] = asyncio.Event()
        try:
            given = await answer()
            if self._is_worth_keeping(given):
                self._answers[key] = given
            return given
        finally:
            self._under_way.pop(key).set()

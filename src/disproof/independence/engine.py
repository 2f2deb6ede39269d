"""The one door to the tests: claims go in as a batch, and each distinct one is tested once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from disproof.independence.base import Haste, IndependenceTest
from disproof.independence.catalogue import resolve_test
from disproof.independence.outcomes import Outcomes, Statement, blank_records
from disproof.independence.routing import answer
from disproof.options import Options
from disproof.parallel import count_workers, single_threaded, spread
from disproof.regression import Given, Workspace
from disproof.table import Table

MAX_CLAIMS = 2_000_000
_SCREEN_FROM = 2000  # claims
_ROWS_PER_BATCH = 24_000_000  # rows times claims, so that a long table still moves the progress bar
_BATCHES_PER_WORKER = 8


class Engine:
    """Tests claims about one table, sharing the work per column and per conditioning set.

    With `among_many`, every batch is treated as a huge one: only a very small p-value is worth the whole test.
    """

    among_many = False

    def __init__(self, table: Table, options: Options | None = None) -> None:
        self.options = options or Options()
        self.test = resolve_test(self.options.test)
        self._start_on(table)

    def _start_on(self, table: Table) -> None:
        self.table = table
        self.space = Workspace(table, self.options.seed)
        self._place = {name: place for place, name in enumerate(sorted(table.columns, key=str))}
        self._slots: dict[tuple[bool, Given], dict[int, int]] = defaultdict(dict)
        self._records = blank_records(0, 0)
        self._count = 0

    def __del__(self) -> None:
        if hasattr(self, "space"):
            self.space.forget()

    def on(self, table: Table) -> Engine:
        """An engine with the same options for other rows or columns."""
        other = copy(self)
        other._start_on(table)
        return other

    def run(self, claims: Sequence[Sequence[Any]], *, strength_only: bool = False) -> Outcomes:
        """Answer claims that start with ``(x, y, given)``, recalling those met before in either order.

        With `strength_only`, significant claims get no second look for misfit: fit to rank, not to reject.
        """
        if len(claims) > MAX_CLAIMS:
            raise ValueError(f"There are {len(claims):,} claims to test; the limit is {MAX_CLAIMS:,}.")
        place, width = self._place, len(self._place)
        sets: dict[Given, tuple[Given, dict[int, int], dict[int, int], dict[int, Statement]]] = {}
        fresh: dict[Given, tuple[dict[int, int], dict[int, Statement]]] = {}
        slots, count = [], self._count
        for x, y, given, *_ in claims:
            if given not in sets:
                ordered = tuple(sorted(given, key=place.__getitem__))
                sets[given] = ordered, self._slots[strength_only, ordered], *fresh.setdefault(ordered, ({}, {}))
            ordered, known, new, statements = sets[given]
            first, second = place[x], place[y]
            pair = first * width + second if first < second else second * width + first
            slot = known.get(pair)
            if slot is None:
                slot = new.setdefault(pair, count)
                if slot == count:
                    statements[slot] = x, y, ordered
                    count += 1
            slots.append(slot)

        if count > self._count:
            haste = Haste.FIRST_LOOK if strength_only else Haste.NONE
            haste |= Haste.SCREEN if self.among_many or len(claims) >= _SCREEN_FROM else Haste.NONE
            self._test([statements for _, statements in fresh.values() if statements], count, haste)
            # Only now, so that an interrupted batch leaves no claim marked as answered.
            for ordered, (new, _) in fresh.items():
                self._slots[strength_only, ordered].update(new)
            self._count = count
        return Outcomes(self._records[slots])

    def _test(self, groups: list[dict[int, Statement]], count: int, haste: Haste) -> None:
        if count > len(self._records):
            self._records = np.concatenate(
                [self._records, blank_records(max(count - len(self._records), self._count), 0)]
            )
        size = min(self.test.batch_size, max(_ROWS_PER_BATCH // self.table.n_rows, self.test.batch_size // 8))
        workers = count_workers(self.options.n_jobs)
        if workers > 1:
            size = min(size, max((count - self._count) // (_BATCHES_PER_WORKER * workers), 1))
        batches = list(_batches(groups, size))
        # Workers build their own features: this workspace is too large to send, and not theirs to share.
        work = partial(_answers, self.test, self.table, self.options.seed, haste, None if workers > 1 else self.space)
        for batch, records in zip(batches, spread(work, batches, self.options, "claims", list(map(len, batches)))):
            self._records[list(batch)] = records


def _batches(groups: list[dict[int, Statement]], size: int) -> Iterator[dict[int, Statement]]:
    """Batches of about `size` claims. The claims about one column given one set stay together."""
    batch: dict[int, Statement] = {}
    for group in groups:
        if len(group) <= size:
            batch.update(group)
        else:
            stars: dict[Hashable, dict[int, Statement]] = defaultdict(dict)
            for slot, statement in group.items():
                stars[statement[1]][slot] = statement
            for star in stars.values():
                batch.update(star)
                if len(batch) >= size:
                    yield batch
                    batch = {}
        if len(batch) >= size:
            yield batch
            batch = {}
    if batch:
        yield batch


def _answers(
    test: IndependenceTest,
    table: Table,
    seed: int,
    haste: Haste,
    space: Workspace | None,
    batches: Sequence[dict[int, Statement]],
) -> Iterator[np.ndarray]:
    space = space or Workspace(table, seed)
    with single_threaded():
        for batch in batches:
            yield answer(test, space, list(batch.values()), haste)

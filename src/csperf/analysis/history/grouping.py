"""Sorts observations into series, so that no series holds unlike things."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec

from csperf.analysis.history.schedule import STALE_AFTER_S
from csperf.model.metrics import HOST_TIME
from csperf.model.observation import Observation, Quantity
from csperf.model.units import base_unit, conversion

# A choice that is back within so many results, or within two turns of all the choices, was
# measured beside the others and not instead of them.
_NEARBY = 8
_FEWEST_RETURNS = 2
_HOST_TIME = Quantity(HOST_TIME.name, HOST_TIME.unit)


class _Key(NamedTuple):
    benchmark: str
    variant: str
    case: str
    quantity: Quantity
    is_ratio: bool
    host_kind: str
    device: str


@dataclass(frozen=True)
class Group:
    """The observations of one series, in order. Those with no value are its gaps."""

    name: str
    quantity: Quantity
    is_ratio: bool
    members: Sequence[Observation]


def groups_of(ordered: Sequence[Observation], join_machines: bool) -> Iterator[Group]:
    def key_of(it: Observation) -> _Key:
        hardware = it.setting.hardware
        machine = ("", "") if join_machines else (hardware.host_kind, hardware.device)
        quantity = _in_base_unit(it.quantity or _HOST_TIME)
        return _Key(it.benchmark, it.variant or "", it.case, quantity, bool(it.link), *machine)

    positions: dict[_Key, list[int]] = defaultdict(list)
    for at, it in enumerate(ordered):
        if it.value is not None:
            positions[key_of(it)].append(at)
    # By benchmark, the time of each of its series' newest value.
    newest: dict[str, dict[_Key, float]] = defaultdict(dict)
    for key, found in positions.items():
        newest[key.benchmark][key] = max(ordered[at].time for at in found)
    for at, it in enumerate(ordered):
        if it.value is None:
            own = key_of(it)
            times = {k: time for k, time in newest[it.benchmark].items() if _is_gap_in(it, own, k)}
            # It does not revive a series that had ended while the others went on.
            since = min(it.time, max(times.values(), default=0)) - STALE_AFTER_S
            keys = [key for key, time in times.items() if time >= since]
            for key in keys or [own] * (not it.is_skipped):
                positions[key].append(at)
    for key, found in positions.items():
        name = ": ".join(filter(None, key[:3]))
        members = [ordered[at] for at in sorted(found)]
        latest = (it.quantity for it in reversed(members) if it.value is not None and it.quantity)
        quantity = next(latest, key.quantity)
        members = [it if it.quantity == quantity else _converted(it, quantity) for it in members]
        yield from _by_choices(Group(name, quantity, key.is_ratio, members))


@functools.lru_cache(maxsize=256)
def _in_base_unit(quantity: Quantity) -> Quantity:
    return Quantity(quantity.metric, base_unit(quantity.unit), quantity.higher_is_better)


def _converted(it: Observation, into: Quantity) -> Observation:
    """A program may print seconds on one night, and milliseconds on the next."""
    if it.quantity is None or it.value is None:
        return it
    factor = conversion(it.quantity.unit, into.unit) or 1
    interval = it.interval and (it.interval[0] * factor, it.interval[1] * factor)
    return msgspec.structs.replace(it, quantity=into, value=it.value * factor, interval=interval)


def _is_gap_in(failure: Observation, own: _Key, key: _Key) -> bool:
    """A night that failed early knows neither its metrics nor its device."""
    asked = dict(failure.setting.asked)
    return (
        failure.variant in (None, key.variant)
        and (not asked or ("against" in asked) == key.is_ratio)
        and failure.case in ("", key.case)
        and (failure.quantity is None or failure.quantity.metric == key.quantity.metric)
        and own.host_kind in ("", key.host_kind)
        and (own.device == key.device or not own.device)
    )


def _by_choices(group: Group) -> Iterator[Group]:
    """Splits results of one name that alternate between, say, two sets of flags.

    They may alternate in time, or only in the order of their commits, if those were measured with
    one set first and with the other later.
    """
    measured = [it for it in group.members if it.value is not None]
    choices = {asked: dict(asked) for asked in {it.setting.asked for it in measured}}
    if len(choices) > 1:
        fields = sorted({field for choice in choices.values() for field in choice})
        orders = sorted(measured, key=lambda it: it.time), measured
        for order, field in itertools.product(orders, fields):
            values = [choices[it.setting.asked].get(field, "") for it in order]
            if returning := _returning(values):
                for part in _split(group, field, returning):
                    yield from _by_choices(part)
                return
    yield group


def _split(group: Group, field: str, values: Sequence[str]) -> Iterator[Group]:
    """Values that never return stay together, as those of a choice that is new each night.

    A failure that came before the choice was recorded is a gap in every part.
    """
    parts: dict[str | None, list[Observation]] = {value: [] for value in (*values, None)}
    measured: dict[str | None, set[str]] = defaultdict(set)
    for it in group.members:
        value = dict(it.setting.asked).get(field, "")
        own = value if value in parts else None
        if it.value is not None:
            measured[own].add(value)
        for part in parts if own is None and it.value is None else [own]:
            parts[part].append(it)
    for part, seen in measured.items():
        words = f"other {field}" if len(seen) > 1 else f"{field} {min(seen) or 'none'}"
        yield replace(group, name=f"{group.name} ({words})", members=parts[part])


def _returning(values: Sequence[str]) -> list[str]:
    last_seen: dict[str, int] = {}
    returns: Counter[str] = Counter()
    for at, value in enumerate(values):
        if 1 < at - last_seen.get(value, at) <= max(_NEARBY, 2 * len(last_seen)):
            returns[value] += 1
        last_seen[value] = at
    return list(returns) if returns.total() >= _FEWEST_RETURNS else []

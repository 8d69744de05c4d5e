"""Gives each variant its own --prepare."""

from collections.abc import Sequence

import msgspec

from csperf.model.plan import Draft
from csperf.options.errors import OptionError


def with_preparations(plans: Sequence[Draft], commands: Sequence[str]) -> list[Draft]:
    if not commands:
        return list(plans)
    if len(plans) == 1:
        raise OptionError(
            "give {prepare} once; to prepare the variants of {vary} differently, write a {{NAME}} "
            "in it and add {vary} param.NAME"
        )
    if len(commands) != len(plans):
        raise OptionError(
            "give {prepare} once, or once for each of the {count} variants", count=len(plans)
        )
    return [
        msgspec.structs.replace(plan, prepare=command)
        for plan, command in zip(plans, commands, strict=True)
    ]

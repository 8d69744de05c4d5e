"""Names the variants of a matrix: by what they are, or as --label says."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from csperf.model.comparison import WORKING_TREE
from csperf.model.expressions import axis_named, filled, short_name
from csperf.model.secrets import Secrets
from csperf.options.errors import OptionError
from csperf.workflows.compare.bases import Base
from csperf.workflows.compare.combinations import VARIANT, Combination
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.withholding import concealed_line

_PLACEHOLDER = re.compile(r"\{([\w.]+)\}")


class VariantNames:
    """`names` has those of each combination: two with --against, of which the old one is first."""

    def __init__(
        self,
        request: Request,
        bases: Sequence[Base],
        combinations: Sequence[Combination],
        secrets: Secrets,
    ) -> None:
        self._request, self._bases = request, bases
        labels = [concealed_line(label, secrets) for label in request.labels]
        each, count = 2 if request.against else 1, len(combinations)
        self._templates = [""] * len(bases)
        if len(labels) in (count, count * each):
            step = len(labels) // count
            self.names = [
                self._as_given(one, labels[at * step : (at + 1) * step])
                for at, one in enumerate(combinations)
            ]
            if count == len(bases) == len(labels):
                self._templates = labels
        else:
            self._templates = self._for_each_base(labels, count * each)
            self.names = [self._at_both_commits(one, self.of(one)) for one in combinations]
        self._tell_apart()

    def of(self, one: Combination, without: Collection[str] = ()) -> str:
        """By its base's label or template. The axes that a template leaves out follow it."""
        template = self._templates[one.base]
        if without:
            words = template.split(" ")
            template = " ".join(w for w in words if self._named_in(w, one).isdisjoint(without))
        named = self._named_in(template, one)
        rest = [axis for axis in one.shown if axis not in named and axis not in without]
        is_shared = len(self._bases) > 1 and len(set(self._templates)) == 1
        needs_base = len(self._bases) > 1 or not rest
        with_base = is_shared and VARIANT not in named if template else needs_base
        lead = self._bases[one.base].label * with_base, self._filled(template, one)
        return " ".join(filter(None, (*lead, *(self.setting(one, axis) for axis in rest))))

    def setting(self, one: Combination, axis: str) -> str:
        """Such as `compiler=gcc`."""
        if axis == VARIANT:
            return self.of(one, without=list(one.shown))
        is_ambiguous = sum(short_name(other) == short_name(axis) for other in one.shown) > 1
        return f"{axis if is_ambiguous else short_name(axis)}={one.shown[axis]}"

    def _for_each_base(self, labels: list[str], total: int) -> list[str]:
        if len(labels) == len(self._bases):
            return labels
        if not labels or (len(labels) == 1 and _PLACEHOLDER.search(labels[0])):
            return (labels or [""]) * len(self._bases)
        raise OptionError(
            "give {label} once for each of the {count} variants, or once as a template such as "
            "'{{{axis}}}'",
            count=total,
            axis=short_name(self._request.axes[0].name) if self._request.axes else VARIANT,
        )

    def _as_given(self, one: Combination, labels: Sequence[str]) -> list[str]:
        """An empty label leaves the usual name."""
        given, usual = [self._filled(label, one) for label in labels], self.of(one)
        if len(given) == 1:
            return self._at_both_commits(one, given[0] or usual)
        return [a or b for a, b in zip(given, self._at_both_commits(one, usual), strict=True)]

    def _at_both_commits(self, one: Combination, name: str) -> list[str]:
        request = self._request
        if not request.against:
            return [name]
        if request.brief_names and len(self._bases) == 1 and not (one.values or request.labels):
            return [request.against, WORKING_TREE]
        return [f"{name} at {request.against}", name]

    def _values(self, one: Combination) -> dict[str, str]:
        is_taken = VARIANT in map(short_name, one.shown)
        return one.shown if is_taken else {VARIANT: self._bases[one.base].label, **one.shown}

    def _filled(self, template: str, one: Combination) -> str:
        self._named_in(template, one)
        return filled(template, self._values(one))

    def _named_in(self, template: str, one: Combination) -> set[str]:
        """With no axes, other braces are plain text."""
        values = self._values(one)
        found = [name for name in _PLACEHOLDER.findall(template) if one.shown or name == VARIANT]
        try:
            return {axis_named(name, values) for name in found}
        except ValueError:
            raise OptionError(
                "{label} {text!r} has a name in braces that is not one axis; use {known}",
                text=template,
                known=", ".join(f"{{{name}}}" for name in values),
            ) from None

    def _tell_apart(self) -> None:
        seen: Counter[str] = Counter()
        labels, taken = self._request.labels, set[str]()
        for names in self.names:
            for at, name in enumerate(names):
                if name in taken and labels and all(labels):
                    raise OptionError(
                        "{label} names two variants {text!r}; give each a name of its own",
                        text=name,
                    )
                while names[at] in taken:
                    seen[name] += 1
                    names[at] = f"{name} #{seen[name] + 1}"
                taken.add(names[at])

"""Spaces whose every configuration has a recorded time, and the search's replay of them."""

import csv
import gzip
import json

import numpy as np

from csperf.analysis.search.searcher import Search
from csperf.analysis.search.space import Boxes, Space


class RecordedSpace(Space):
    """`times` is by the axes' values. What it lacks breaks a constraint; None is a failure."""

    def __init__(self, names, times):
        columns = zip(*times, strict=True)
        super().__init__({n: tuple(dict.fromkeys(c)) for n, c in zip(names, columns, strict=True)})
        self.times = times
        self.optimum = min(time for time in times.values() if time is not None)
        self._valid = {self.point(dict(zip(names, values, strict=True))) for values in times}
        points = np.array(sorted(self._valid))
        self._groups = [Boxes(list(range(len(names))), points, points, np.ones(len(points)))]
        self.size = len(points)

    def allows(self, points):
        return np.array([tuple(point) in self._valid for point in points.tolist()])

    def time_of(self, configuration):
        return self.times.get(tuple(configuration.values()))


def read_space(path):
    """A CSV file whose last column is the time, or one of Kernel Tuner's cache files."""
    if path.suffix == ".csv":
        names, *rows = csv.reader(path.read_text().splitlines())
        return RecordedSpace(names[:-1], {tuple(row[:-1]): _time(row[-1]) for row in rows})
    data = path.read_bytes()
    cache = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
    names = [name for name in cache["tune_params_keys"] if len(cache["tune_params"][name]) > 1]
    runs = cache["cache"].values()
    return RecordedSpace(names, {tuple(str(r[n]) for n in names): _time(r["time"]) for r in runs})


def _time(field):
    try:
        return float(field) if float(field) < 1e19 else None  # older caches write 1e20
    except ValueError:
        return None


def best_found(space, time_of, seed, evaluations, batch_size):
    """The default, which is the first configuration, counts as one, and so does each failure."""
    search, times = Search(space, seed, evaluations), []
    batch = [space.configuration(next(space.points()))]
    while batch:
        for configuration in batch:
            times.append(time_of(configuration))
            search.tell(configuration, times[-1])
        batch = search.ask(min(batch_size, evaluations - len(times)))
    return min(time for time in times if time is not None)

"""--experiment, --tile-size and --opt-config: macros and flags for the build."""

from dataclasses import dataclass

from csperf.compat.configs import OptConfig
from csperf.model.errors import CsperfError

EXPERIMENTS = {
    "row-major": "defines CSPERF_ROW_MAJOR=1",
    "column-major": "defines CSPERF_COLUMN_MAJOR=1",
    "tiled": "defines CSPERF_TILE_SIZE, as --tile-size or else 32",
    "custom": "adds only what --opt-config supplies",
}
_DEFAULT_TILE = 32


@dataclass(frozen=True)
class Experiment:
    names: tuple[str, ...] = ()
    tile_size: int | None = None
    config: OptConfig | None = None

    @property
    def access_order(self) -> str | None:
        return next((name for name in self.names if name.endswith("-major")), None)

    @property
    def macros(self) -> list[str]:
        order = (
            [f"CSPERF_{self.access_order.upper().replace('-', '_')}=1"] if self.access_order else []
        )
        return order + ([f"CSPERF_TILE_SIZE={self.tile_size}"] if self.tile_size else [])

    @property
    def flags(self) -> list[str]:
        return [
            *(f"-D{macro}" for macro in self.macros),
            *((self.config and self.config.compiler_flags) or ()),
        ]


def experiment_from(
    listed: str | None, tile_size: int | None, config: OptConfig | None
) -> Experiment:
    names = tuple(dict.fromkeys(filter(None, map(str.strip, (listed or "").split(",")))))
    if unknown := [name for name in names if name not in EXPERIMENTS]:
        raise CsperfError(
            f"there is no experiment {unknown[0]!r}; choose from {', '.join(EXPERIMENTS)}"
        )
    if {"row-major", "column-major"} <= set(names):
        raise CsperfError("row-major and column-major exclude each other; name one")
    if "custom" in names and config is None:
        raise CsperfError("the experiment custom has nothing to apply; add --opt-config")
    if tile_size is not None and tile_size < 1:
        raise CsperfError("--tile-size must be positive")
    usual = _DEFAULT_TILE if "tiled" in names else config.tile_size if config else None
    return Experiment(names, tile_size or usual, config)

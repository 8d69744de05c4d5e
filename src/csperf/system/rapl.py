"""The energy that the CPU packages use, through RAPL."""

import threading
from pathlib import Path

from csperf.model.errors import MissingError

_POWERCAP = Path("/sys/class/powercap")
# Far less than the minutes in which a counter wraps, so that it never wraps twice unseen.
_READ_EVERY_S = 20
ALLOW = "sudo chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj"


class Rapl:
    """AMD's packages go by Intel's name too. Raises MissingError with the reason."""

    def __init__(self, root: Path = _POWERCAP) -> None:
        try:
            zones = sorted(root.glob("intel-rapl:*"))
            self._zones = [z for z in zones if (z / "name").read_text().startswith("package")]
            self._ranges = [int((zone / "max_energy_range_uj").read_text()) for zone in self._zones]
            self._last = self._read()
        except PermissionError:
            raise MissingError(f"Only root may read the CPU's energy; try `{ALLOW}`.") from None
        except (OSError, ValueError) as error:
            raise MissingError(f"The CPU's energy counter could not be read: {error}.") from None
        if not self._zones:
            raise MissingError("This machine offers no RAPL energy counter.")
        self._total_uj = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def joules(self) -> float | None:
        """The total so far, or None if it cannot be read just now."""
        with self._lock:
            try:
                now = self._read()
            except (OSError, ValueError):
                return None
            steps = zip(self._last, now, self._ranges, strict=True)
            self._total_uj += sum((new - old) % (limit + 1) for old, new, limit in steps)
            self._last = now
            return self._total_uj / 1e6

    def close(self) -> None:
        self._closed.set()

    def _read(self) -> list[int]:
        return [int((zone / "energy_uj").read_text()) for zone in self._zones]

    def _keep_reading(self) -> None:
        while not self._closed.wait(_READ_EVERY_S):
            self.joules()

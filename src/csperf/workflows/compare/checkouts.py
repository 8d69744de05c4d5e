"""Moved to workflows/project."""

from pathlib import Path

from csperf.workflows.project.checkouts import Checkouts
from csperf.workflows.project.trees import set_up_in_place

__all__ = ["Checkouts", "make_checkouts"]


def make_checkouts(_: None, setup: str | None, scratch: Path, log: Path, directory: str) -> None:
    if setup:
        set_up_in_place(setup, directory, log)

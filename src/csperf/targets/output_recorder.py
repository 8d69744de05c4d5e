"""Gathers what each launch gave as its result. All of it happens off the clock."""

import contextlib
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from csperf.model.answers import NOT_WRITTEN, Answer, Answers, Content
from csperf.model.limits import MAX_CHECK_FILE_BYTES
from csperf.store.files import file_sha256
from csperf.store.folder import Folder, slug
from csperf.system.capture import Captured
from csperf.system.output_spool import OutputSpool, Spooled, file_content
from csperf.targets.check_files import CheckedFile, CheckedFiles


class OutputRecorder:
    def __init__(self, folder: Folder, directory: str, files: Sequence[str] = ()) -> None:
        self.answers: Answers = defaultdict(Answer)
        self.has_room = True
        self._folder = folder
        self._paths = {name: Path(directory, name) for name in files}
        self._files: dict[str, CheckedFile] = {}
        self._spool = OutputSpool()
        self._firsts: dict[str, Spooled] = {}

    @property
    def has_files(self) -> bool:
        return bool(self._paths)

    def share_files(self, shared: CheckedFiles) -> None:
        """Variants write to the same files, and must all find them alike."""
        self._files = {name: shared.at(path) for name, path in self._paths.items()}

    def set_files_aside(self) -> None:
        """Comes before the first launch, which may overwrite the user's own."""
        for file in self._files.values():
            file.set_aside()

    def files_updated_in_place(self, launch: Callable[[], bool]) -> list[str]:
        """Finds out, if no earlier variant has. `launch` is untimed, and says if it succeeded."""
        self.set_files_aside()
        for file in self._files.values():
            file.find_out_use(launch)
        return [name for name, file in self._files.items() if file.is_input]

    @contextlib.contextmanager
    def fresh_files(self) -> Iterator[None]:
        """Goes around --prepare, which may make one of them."""
        for file in self._files.values():
            file.reset()
        yield
        for file in self._files.values():
            file.backdate()

    def add_stream(self, name: str, captured: Captured) -> None:
        self.add(name, captured.sha256, lambda: captured.whole)

    def add_files(self) -> None:
        for number, (name, file) in enumerate(self._files.items(), 1):
            try:
                if not file.was_written():
                    raise FileNotFoundError
                is_first = name not in self.answers
                with file_content(file.path) as content:
                    self.add(name, file_sha256(file.path), lambda: content)
            except OSError:
                self.answers[name].add(NOT_WRITTEN, None)
                continue
            with contextlib.suppress(OSError):
                if is_first and os.path.getsize(file.path) <= MAX_CHECK_FILE_BYTES:
                    kept_as = f"checked/{number}-{slug(self._paths[name].name)}"
                    shutil.copyfile(file.path, self._folder.place(kept_as))

    def add(self, name: str, sha256: str, fetch: Callable[[], Content | None]) -> None:
        """`fetch` is called only for a version that is new."""
        answer, kept = self.answers[name], None
        if sha256 not in answer.versions and self.has_room and (content := fetch()) is not None:
            try:
                kept = self._spool.keep(content, self._firsts.get(name))
                self._firsts.setdefault(name, kept)
            except OSError:
                self.has_room = False
        answer.add(sha256, kept)

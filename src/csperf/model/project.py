"""Where a benchmark of the user's own project was built, and what that build gave."""

from msgspec import field

from csperf.model.record import Milliseconds, Record, Sha256


class Tree(Record, frozen=True, kw_only=True):
    """A private copy of the project: of a `commit`, or else of the working tree.

    `prefix` leads from its top to the directory from which the plan's paths start. `top` is where
    the project lay, and is kept only if the plan names that path. `flags` are those of a program's
    own sources that reach --setup too.
    """

    commit: str | None = None
    # It stands for one side of a race between commits.
    against: bool = False
    prefix: str | None = None
    top: str | None = None
    flags: tuple[str, ...] = ()

    @property
    def needs_history(self) -> bool:
        return self.against or self.commit is not None


class Product(Record, frozen=True):
    """`sha256` is of what gets loaded, less the tree's own path. So it is not the file's hash."""

    path: str
    sha256: Sha256


class ProjectBuild(Record, frozen=True, kw_only=True):
    """`command` is that of --setup. It got the `variables` from csperf, and took `setup_ms`.

    `products` are the program and its libraries, and `data` names some of the untracked files that
    the tree was given. `sources` is a hash of the working tree's state, if that was built.
    """

    command: str | None = None
    # Only of a command that starts a compiled program.
    commit: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    setup_ms: Milliseconds | None = None
    products: tuple[Product, ...] = ()
    # The program of a private tree's command, if that was installed apart from the project.
    foreign_program: str | None = None
    data: tuple[str, ...] = ()
    sources: Sha256 | None = None

    @property
    def hashes(self) -> tuple[str, ...]:
        return tuple(sorted(product.sha256 for product in self.products))

"""A build needs a recipe, a directory and a folder, and always gives a record."""

import subprocess
from dataclasses import replace

import pytest

from csperf.build.builder import Builder
from csperf.build.host_recipe import host_recipe
from csperf.model.errors import BuildError
from csperf.model.plan import Plan
from csperf.store.folder import Folder

pytestmark = pytest.mark.needs("gcc")
PLAN = Plan(name="a", backend="cpu", sources=("a.c",), compiler="gcc")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a.c").write_text('#include "n.h"\nint main(void) { return N; }')
    folder = Folder(tmp_path, "out")
    yield folder
    folder.discard()


def test_a_failed_build_has_its_inputs_and_its_steps_so_far(tmp_path, folder):
    (tmp_path / "n.h").write_text("#define N undeclared")
    result = Builder(host_recipe(PLAN), PLAN.sources, str(tmp_path), folder).run()
    assert isinstance(result.failure, BuildError)
    assert [file.path for file in result.inputs] == ["a.c", "n.h"]
    assert [step.exit_code for step in result.build.steps] == [1, None]


def test_objects_can_be_linked_again(tmp_path, folder):
    (tmp_path / "n.h").write_text("#define N 7")
    recipe = host_recipe(PLAN)
    for steps in ([unit.step for unit in recipe.separately.units], [recipe.separately.link]):
        part = replace(recipe, steps=tuple(steps), header_commands=())
        assert Builder(part, (), str(tmp_path), folder).run().failure is None
    assert subprocess.run([folder.absolute / recipe.program], check=False).returncode == 7

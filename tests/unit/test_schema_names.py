"""A user's schema may refer to ours by file and definition, so released names stay."""

import json

import pytest

from support import FIXTURES, ROOT

RELEASED = json.loads((FIXTURES / "released_schema_names.json").read_text())


@pytest.mark.parametrize("file", RELEASED)
def test_released_definitions_keep_their_names(file):
    definitions = json.loads((ROOT / "schemas" / file).read_text())["$defs"]
    assert set(RELEASED[file]) - definitions.keys() == set()

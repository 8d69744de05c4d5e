"""What is read from --setup's command before it runs."""

import pytest

from csperf.model.errors import BuildError
from csperf.workflows.project.setup_command import only_prepares_data, require_no_editable_install

FILES = {
    "gen.py": "import random\nprint(random.random())",
    "gen.sh": "#!/bin/sh\n# to build the input\nset -e\nmkdir -p in\npython3 gen.py > in/a 2>&1",
    "helper.py": "import subprocess",
    "indirect.py": "import helper",
    "lib.sh": "seq 3 > a\nninja",
    "loop.sh": "sh loop.sh",
    "dev.sh": "pip install -q --editable .",
}


@pytest.fixture
def directory(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return str(tmp_path)


def test_only_known_steps_count_as_preparing_data(directory):
    data = [
        "head -c 9 /dev/urandom > in.bin",
        "[ -f a ] || curl -O $URL && tar xf a.tgz",
        "python gen.py 1000 >in",
        "./gen.sh",
        "for n in 1 2; do seq $n > $n.txt; done",
        "python3 -c 'print(1)' | sort",
    ]
    builds = [
        "make data",
        "seq 3; scons",
        "python indirect.py",
        "python -c 'import helper'",
        "python -m pip install .",
        "sh lib.sh",
        "sh loop.sh",
        "sh absent.sh",
        "echo $CFLAGS > flags.txt",
        'echo "$(make)"',
        "echo 1 >n.h",
        "echo 'open",
    ]
    assert [it for it in data + builds if only_prepares_data(it, directory)] == data


def test_an_editable_install_of_a_private_tree_is_refused(directory):
    def is_refused(command):
        try:
            require_no_editable_install(command, directory, directory)
        except BuildError:
            return True
        return False

    refused = [
        "pip install -e '.[test]'",
        "pip3 install -e .",
        f"uv pip install -e {directory}",
        "sh dev.sh",
        "maturin develop",
    ]
    allowed = [
        "python -m venv v && v/bin/pip install -e .",
        "pip install -e /elsewhere",
        "pip install numpy && echo -e a",
    ]
    assert list(filter(is_refused, refused + allowed)) == refused

"""Commands that run from several threads."""

from csperf.system.parallel_commands import ParallelCommands


def test_nested_maps_keep_their_order_and_tell_each_ending(tmp_path):
    commands = ParallelCommands(str(tmp_path), timeout_s=None)

    def run(script):
        done = commands.run(["sh", "-c", script], str(tmp_path))
        return done.outcome, done.returncode, done.stdout

    counts = []
    groups = [["echo a", "exit 3"], ["kill -9 $$"]]
    assert commands.map(lambda scripts: commands.map(run, scripts), groups, counts.append) == [
        [("ok", 0, b"a\n"), ("exit", 3, b"")],
        [("signal", -9, b"")],
    ]
    assert counts[-1] == 2


def test_the_time_limit_ends_a_command_and_its_children(tmp_path):
    commands = ParallelCommands(str(tmp_path), timeout_s=0.1)
    assert commands.run(["sh", "-c", "sleep 600 & wait"], str(tmp_path)).outcome == "timeout"

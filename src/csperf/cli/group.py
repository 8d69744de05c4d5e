"""The list of commands. Each is loaded on demand."""

import importlib
import inspect

import click

from csperf.model.version import VERSION

_COMMANDS = {
    "run": "Build a program or take a command, and measure it.",
    "compare": "Race variants in shuffled rounds, and give a verdict.",
    "tune": "Search a space of configurations, and name a winner that holds.",
    "bisect": "Find the commit that made it slower, and confirm it.",
    "suite": "Run a file of benchmarks, here or on a Slurm cluster.",
    "diff": "Judge two saved results, allowing for drift.",
    "history": "Show trends and change points over saved results.",
    "profile": "Print the summary of a saved result.",
    "visualize": "Write saved results as one HTML page or PDF.",
    "export": "Write saved results in another tool's format.",
    "verify": "Check an artifact folder against its raw records.",
    "rerun": "Measure a saved result again, from its saved sources.",
    "calibrate": "Measure a device's ceilings, and save its profile.",
    "advise": "Say whether a GPU is worth it, or what limits a port.",
    "offload": "Try a CPU program's OpenMP loops on a device.",
    "quickstart": "Check this machine and measure a bundled example.",
    "doctor": "Try each toolchain, and say how to fix what fails.",
    "list-backends": "Say which backends are usable here, and why not.",
    "list-devices": "List the devices that --device can choose.",
    "gpuinfo": "Describe the devices, and write gpuinfo.json.",
    "cpuinfo": "Describe the CPU.",
    "deviceinfo": "Describe the CPU and the devices.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        summary = _COMMANDS.get(cmd_name)
        if summary is None:
            return None
        module = importlib.import_module(f"csperf.cli.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        command.short_help = summary
        command.help = f"{summary}\n\n{inspect.cleandoc(command.callback.__doc__ or '')}"
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, message="csperf %(version)s")
def group() -> None:
    """Measure CPU and device programs, with proof of where they ran."""

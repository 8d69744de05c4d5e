"""Reads 0.2.0's configuration files, as people save them."""

import difflib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from csperf.model.errors import StorageError
from csperf.model.limits import MAX_CONFIG_BYTES, MAX_SECONDS, MAX_TRIALS, MAX_WARMUPS
from csperf.model.record import Notice
from csperf.store.user_text import read_json, read_text, require_passable

Warn = Callable[[Notice], None]
Config = TypeVar("Config", bound=msgspec.Struct)
_Finite = Annotated[float, msgspec.Meta(ge=-1e300, le=1e300)]
_Word = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]


class Manifest(msgspec.Struct):
    source: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]+$")]
    schema_version: Annotated[int, msgspec.Meta(ge=1, le=1)] = 1
    backend: _Word | None = None
    compiler: _Word | None = None
    stdin_file: _Word | None = None
    compiler_flags: list[_Word] | None = None
    program_args: list[_Word | int] | None = None
    warmup_runs: Annotated[int, msgspec.Meta(ge=0, le=MAX_WARMUPS)] | None = None
    repeat_runs: Annotated[int, msgspec.Meta(ge=0, le=MAX_TRIALS)] | None = None
    execution_timeout_s: Annotated[float, msgspec.Meta(gt=0, le=MAX_SECONDS)] | None = None
    build_dir: _Word | None = None
    use_perf: bool | None = None
    use_energy: bool | None = None
    cpu_profiler: str | None = None
    energy_backends: str | None = None


class OptConfig(msgspec.Struct, omit_defaults=True):
    compiler_flags: list[_Word] | None = None
    tile_size: Annotated[int, msgspec.Meta(gt=0)] | None = None


class _OpenClPolicy(msgspec.Struct):
    device_policy: str | None = None


class _VulkanPolicy(msgspec.Struct):
    queue_policy: str | None = None
    library_policy: str | None = None


class PolicyConfig(msgspec.Struct):
    vendor: str | None = None
    opencl: _OpenClPolicy = msgspec.field(default_factory=_OpenClPolicy)
    vulkan: _VulkanPolicy = msgspec.field(default_factory=_VulkanPolicy)


class Rule(msgspec.Struct):
    name: str
    condition: str


class _Properties(msgspec.Struct):
    higher_is_better: bool = False


class DerivedConfig(msgspec.Struct):
    derived_metrics: dict[str, str] = {}
    thresholds: dict[str, _Finite] = {}
    bottleneck_rules: list[Rule] = []
    metric_properties: dict[str, _Properties] = {}


def read_config(path: Path, kind: type[Config], warn: Warn) -> Config:
    """A quoted number or truth value counts as one. An unknown key warns."""
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    content = _read_yaml(path) if is_yaml else read_json(path, MAX_CONFIG_BYTES)
    unknown = _unknown_keys(content, msgspec.inspect.type_info(kind))
    try:
        config = msgspec.convert(content, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        hint = f" ({unknown[0]})" if unknown and "missing" in str(error) else ""
        raise StorageError(
            f"{path}: {error}{hint}; docs/reference/config-files.md lists its keys"
        ) from None
    if kind in (Manifest, OptConfig):
        require_passable(msgspec.to_builtins(config), str(path))
    for text in unknown:
        warn(Notice("unknown_key", f"{path}: {text}"))
    return config


def _read_yaml(path: Path) -> Any:
    import yaml

    try:
        return yaml.safe_load(read_text(path, MAX_CONFIG_BYTES))
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        raise StorageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _unknown_keys(content: Any, shape: msgspec.inspect.Type) -> list[str]:
    inspect = msgspec.inspect
    if isinstance(shape, inspect.ListType) and isinstance(content, list):
        return [text for item in content for text in _unknown_keys(item, shape.item_type)]
    if isinstance(shape, inspect.DictType) and isinstance(content, dict):
        return [text for item in content.values() for text in _unknown_keys(item, shape.value_type)]
    if not (isinstance(shape, inspect.StructType) and isinstance(content, dict)):
        return []
    fields, texts = {field.name: field.type for field in shape.fields}, []
    for key, value in content.items():
        if key in fields:
            texts += _unknown_keys(value, fields[key])
        else:
            (nearest,) = difflib.get_close_matches(str(key).lower(), fields, n=1, cutoff=0)
            texts.append(
                f"the key {key!r} is unknown and has no effect; the nearest is {nearest!r}"
            )
    return texts

"""Reading YAML layers and `KEY=VALUE` overrides into a validated config."""

import re
from collections.abc import Hashable, Iterable, Sequence
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from cry_classifier.common.errors import UsageError
from cry_classifier.common.units import AnyPath

Layer = dict[str, Any]
Schema = TypeVar("Schema", bound=BaseModel)

SHIPPED = files("cry_classifier.configs")


class TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to convert, so `no`, `01` and `1e-3` mean what
    their key expects. A repeated key is an error, where PyYAML would keep the last."""

    yaml_implicit_resolvers: dict[str | None, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


TextLoader.add_implicit_resolver(
    "tag:yaml.org,2002:null", re.compile("^(~|null|Null|NULL|)$"), None
)


def shipped_names() -> list[str]:
    return sorted(file.name[:-5] for file in SHIPPED.iterdir() if file.name.endswith(".yaml"))


def shipped_text(name: str) -> str:
    """The commented YAML of a shipped config."""
    if name not in shipped_names():
        raise UsageError(
            f"'{name}' is neither a config file nor a shipped config.{hint(name, shipped_names())}"
        )
    return (SHIPPED / f"{name}.yaml").read_text("utf-8")


def read_layer(config: AnyPath) -> Layer:
    """One config, by shipped name or path, merged over any that it `extends`."""
    return _read_layer(config, seen=())


def _read_layer(config: AnyPath, seen: tuple[str, ...]) -> Layer:
    path = Path(config)
    is_file = config not in shipped_names() and path.is_file()
    identity = str(path.resolve()) if is_file else str(config)
    if identity in seen:
        raise UsageError(f"The config {config} extends itself.")
    layer = parse_yaml(path.read_bytes() if is_file else shipped_text(str(config)), config) or {}
    if not isinstance(layer, dict):
        raise UsageError(f"{config} must hold `key: value` lines. See `cry config default`.")
    # A section whose keys are all commented out changes nothing.
    layer = {"name": path.stem} | {key: value for key, value in layer.items() if value is not None}
    if parent := layer.pop("extends", None):
        if parent not in shipped_names():
            parent = path.parent / str(parent).replace("\\", "/")
        layer = merge(_read_layer(parent, (*seen, identity)), layer)
    return layer


def parse_yaml(text: str | bytes, origin: object) -> Any:
    try:
        return yaml.load(text, TextLoader)
    except yaml.YAMLError as error:
        raise UsageError(f"{origin} is not valid YAML: {error}") from error


def override_layer(overrides: Iterable[str]) -> Layer:
    """Turn `train.epochs=2` and the like into nested keys."""
    layer: Layer = {}
    # The family goes first, since naming it clears its section.
    for override in sorted(overrides, key=lambda text: not text.startswith("model.family")):
        key, equals, text = override.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"'{override}' is not KEY=VALUE, as in train.epochs=2.")
        value = parse_yaml(text, f"The value of {key}")
        for part in reversed(key.split(".")):
            value = {part.strip(): value}
        layer = merge(layer, value)
    return layer


def merge(*layers: Layer) -> Layer:
    merged: Layer = {}
    for layer in layers:
        for key, value in layer.items():
            below = merged.get(key)
            # Naming a family starts its section afresh, so `gru` is one network over any config.
            if isinstance(below, dict) and isinstance(value, dict) and not _is_fresh(key, value):
                merged[key] = merge(below, value)
            else:
                merged[key] = value
    return merged


def _is_fresh(key: str, section: Layer) -> bool:
    return key == "model" and "family" in section


def validate(schema: type[Schema], base: Layer, *layers: Layer) -> Schema:
    """Merge `layers` over `base`, which has every key, and check the result."""
    try:
        return schema.model_validate(merge(base, *layers))
    except ValidationError as error:
        problems = dict.fromkeys(_describe(problem, base) for problem in error.errors())
        raise UsageError("Bad config: " + "\n".join(problems)) from error


def _describe(problem: Any, base: Layer) -> str:
    # Pydantic adds the names of union members, which hold brackets, to the location.
    parts = [str(part) for part in problem["loc"]]
    key = ".".join(part for part in parts if "[" not in part and "constrained" not in part)
    if problem["type"] == "extra_forbidden":
        known = list(_dotted_keys(base))
        elsewhere = [other for other in known if other.split(".")[-1] == parts[-1]]
        siblings = [other for other in known if other.split(".")[:-1] == parts[:-1]]
        return f"unknown key '{key}'.{hint(key, elsewhere or siblings or known)}"
    if problem["type"] == "value_error":
        return f"{key or 'config'}: {problem['ctx']['error']}."
    return f"{key}: {problem['msg']}, but got {problem['input']!r:.60}."


def _dotted_keys(layer: Layer, prefix: str = "") -> Iterable[str]:
    for key, value in layer.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _dotted_keys(value, f"{prefix}{key}.")


def hint(word: str, choices: Sequence[str]) -> str:
    if nearest := get_close_matches(word, choices, n=1, cutoff=0.5):
        return f" Did you mean '{nearest[0]}'?"
    return f" The choices are: {', '.join(choices)}."

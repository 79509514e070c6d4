"""Small YAML and JSON documents: manifests, recipes, layouts and option values."""

import json
from collections.abc import Callable
from typing import Any

import yaml

from handgcn_zoo.utils.errors import HandGCNError

MAX_BYTES = 4 << 20
MAX_VALUES = 200_000
MAX_DEPTH = 32


class _UniqueKeyLoader(yaml.SafeLoader):
    """Raises for a key that a mapping repeats, where PyYAML keeps the last value."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        line_numbers: dict[tuple[str, str], int] = {}
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.tag == "tag:yaml.org,2002:merge":
                continue
            line_number = key.start_mark.line + 1
            if first_line_number := line_numbers.get((key.tag, key.value)):
                raise yaml.YAMLError(f'line {line_number} repeats the key "{key.value}" of line {first_line_number}')
            line_numbers[key.tag, key.value] = line_number
        return node


def parse_yaml(content: bytes | str) -> Any:
    """Parse YAML within the limits. LibYAML's faster loader is not used, because deep nesting crashes it."""
    return _parse_within_limits(lambda text: yaml.load(text, _UniqueKeyLoader), content, "not valid YAML")


def parse_json(content: bytes | str) -> Any:
    """Parse JSON within the limits."""
    return _parse_within_limits(json.loads, content, "damaged JSON")


def _parse_within_limits(parse: Callable[[Any], Any], content: bytes | str, error_prefix: str) -> Any:
    limit_error = HandGCNError(
        f"it exceeds the limits of {MAX_BYTES >> 20} MB, {MAX_VALUES:,} values and {MAX_DEPTH} levels of nesting."
    )
    if len(content) > MAX_BYTES:
        raise limit_error
    try:
        document = parse(content)
    except RecursionError as error:
        raise limit_error from error
    except (ValueError, yaml.YAMLError) as error:
        raise HandGCNError(f"{error_prefix}: {' '.join(str(error).split())}.") from error
    # YAML's aliases can expand a few lines to any number of values, so each use of one is counted.
    stack = [(document, 0)]
    value_count = 0
    while stack:
        value, depth = stack.pop()
        if isinstance(value, dict | list):
            value_count += len(value)
            if value_count > MAX_VALUES or depth > MAX_DEPTH:
                raise limit_error
            children = value.values() if isinstance(value, dict) else value
            stack += [(child, depth + 1) for child in children]
    return document

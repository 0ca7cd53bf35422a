"""YAML in which a value means what it looks like.

PyYAML follows YAML 1.1, where `1:30` is 90, `010` is 8, `1e-3` is text and `2024-13-45` fails.
"""

import re
from collections import Counter
from typing import Any, ClassVar

import yaml

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict] = {  # type: ignore[misc]
        first: [(tag, form) for tag, form in forms if tag[len(_TAG) :] in ("bool", "merge", "null")]
        for first, forms in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        counts = Counter(str(key.value) for key, _ in node.value)
        if repeated := [key for key, count in counts.items() if count > 1]:
            raise yaml.YAMLError(f"{repeated[0]} is given twice")
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that either reading would take for a number."""


_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_DECIMAL = rf"(?:{_DIGITS}(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
for _kind, _form in ("int", _DIGITS), ("float", _DECIMAL):
    yaml.add_implicit_resolver(_TAG + _kind, re.compile(rf"[-+]?{_form}$"), None, _Loader, _Dumper)
_Loader.add_constructor(f"{_TAG}int", lambda _, node: int(node.value))


def load_plainly(text: str) -> Any:
    """Numbers are decimal, and all that is no number, truth value or null is text."""
    return yaml.load(text, _Loader)


def dump_plainly(content: Any) -> str:
    return yaml.dump(
        content, None, _Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True
    )

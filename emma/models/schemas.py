"""Mends tools' schemas. MCP allows much that model servers refuse, and one bad tool fails the whole request."""

from functools import lru_cache
from typing import Any

import msgspec

PLAIN_KEYWORDS = frozenset({"type", "description", "properties", "required", "items", "enum", "anyOf"})
ALTERNATIVES = ("anyOf", "oneOf", "allOf")
DEEPEST = 12
MOST_REFERENCES = 100  # A definition can refer to itself, or to others many times over.


def mended_tool(tool: msgspec.Raw | dict[str, Any], *, plain: bool) -> msgspec.Raw | dict[str, Any]:
    """Returns a tool's definition with what its schema leaves unsaid filled in.

    A `plain` one also loses references and constraints. The tool itself still checks its arguments.
    """
    if isinstance(tool, msgspec.Raw):
        return _mended_bytes(bytes(tool), plain)
    function = tool["function"]
    schema = {"type": "object", **(function.get("parameters") or {})}
    if plain:
        schema = _plain(schema, schema, [], DEEPEST)
        for alternative in schema.pop("anyOf", ()):
            schema["properties"] = alternative.get("properties", {}) | schema.get("properties", {})
        function = {key: value for key, value in function.items() if key != "strict"}
    return {**tool, "function": {**function, "parameters": _complete(schema)}}


@lru_cache(maxsize=512)
def _mended_bytes(definition: bytes, plain: bool) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(mended_tool(msgspec.json.decode(definition), plain=plain)))


def _complete(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    kinds = kind if isinstance(kind := schema.get("type"), list) else [kind]
    whole = {key: value for key, value in schema.items() if key != "$schema"}
    if "object" in kinds:
        whole.setdefault("properties", {})
    if "array" in kinds or "items" in whole:
        whole["items"] = _complete(whole.get("items", {}))
    for key, value in whole.items():
        if key in ("properties", "$defs", "definitions") and isinstance(value, dict):
            whole[key] = {name: _complete(inner) for name, inner in value.items()}
        elif key in ALTERNATIVES and isinstance(value, list):
            whole[key] = [_complete(inner) for inner in value]
    return whole


def _plain(schema: Any, root: dict[str, Any], followed: list[str], depth: int) -> dict[str, Any]:
    if not (isinstance(schema, dict) and depth):
        return {"type": "string"}
    if isinstance(reference := schema.get("$ref"), str) and len(followed) < MOST_REFERENCES:
        followed.append(reference)
        target: Any = root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        schema = {**(target if isinstance(target, dict) else {}), **schema}
    plain = {key: value for key, value in schema.items() if key in PLAIN_KEYWORDS and key != "anyOf"}
    if isinstance(plain.get("type"), list):
        plain["type"] = next((kind for kind in plain["type"] if kind != "null"), "string")
    if "const" in schema:
        plain["enum"] = [schema["const"]]
    if isinstance(properties := plain.pop("properties", None), dict):  # PHP and Go write none as [] and null.
        plain["properties"] = {name: _plain(inner, root, followed, depth - 1) for name, inner in properties.items()}
    if "items" in plain or plain.get("type") == "array":
        plain["items"] = _plain(plain.get("items"), root, followed, depth - 1)
    if alternatives := [inner for key in ALTERNATIVES if isinstance(schema.get(key), list) for inner in schema[key]]:
        plain["anyOf"] = [_plain(inner, root, followed, depth - 1) for inner in alternatives]
    return plain if "type" in plain or "anyOf" in plain else {**plain, "type": "string"}

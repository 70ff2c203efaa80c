"""What a Word file's formatting says about its text, whether set directly or through a style."""

import re
from collections.abc import Mapping

from emma.text.documents.package import Element, attribute, child, children, local

Properties = Mapping[str, str]

HEADING_STYLE = re.compile(r"Heading|Title|heading [1-9]$")
MEANINGFUL = [f"{{*}}{name}" for name in ("pStyle", "rStyle", "vanish", "strike", "dstrike", "vertAlign", "numPr")]
MAX_ANCESTORS = 20


class Styles:
    """Gives a paragraph's or a run's properties by Word's names for them, with `heading` added."""

    def __init__(self, definitions: Element) -> None:
        styles = {attribute(style, "styleId"): style for style in children(definitions, "style")}
        own = {name: _direct(child(one, "pPr")) | _direct(child(one, "rPr")) for name, one in styles.items()}
        self._styles: dict[str, dict[str, str]] = {}
        for name, style in styles.items():
            merged = {"heading": "1"} if HEADING_STYLE.match(attribute(child(style, "name"))) else {}
            ancestor = name
            for _ in range(MAX_ANCESTORS):
                merged = own[ancestor] | merged
                if (ancestor := attribute(child(styles[ancestor], "basedOn"))) not in styles:
                    break
            self._styles[name] = merged

    def properties(self, element: Element, inherited: Properties) -> Properties:
        """Takes a `pPr` or an `rPr`, or None."""
        if not (direct := _direct(element)):
            return inherited
        return {**inherited, **self._styles.get(direct.get("pStyle") or direct.get("rStyle", ""), {}), **direct}


def is_on(value: str | None) -> bool:
    return value not in (None, "0", "false", "off")


def _direct(properties: Element) -> dict[str, str]:
    found = {}
    for one in () if properties is None else properties.iterchildren(*MEANINGFUL):
        for setting in one if local(one.tag) == "numPr" else [one]:
            found[local(setting.tag)] = attribute(setting)
    return found

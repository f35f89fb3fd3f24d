"""The CSS cascade of an SVG document: attributes, style sheets, `style`, and inheritance."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

import tinycss2

from loopdraw.io.svg.values import FONT_SIZE, parse_length

Style = dict[str, str]
Declaration = tuple[bool, str, str]  # whether it is !important, its name, and its value

_INHERITED = {
    *("fill", "fill-opacity", "fill-rule", "clip-rule", "color", "visibility", "font-size"),
    *("stroke", "stroke-opacity", "stroke-width", "stroke-linecap", "stroke-linejoin"),
    *("stroke-miterlimit", "paint-order", "data-height"),
}
_VARIABLE = re.compile(r"var\(\s*(--[\w-]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)")
_MAX_VALUE = 10_000  # characters; variables made of variables could grow without end
_SCREEN = re.compile(r"(^|,)\s*((only\s+)?(all|screen)|.*prefers-color-scheme:\s*light.*|)\s*(,|$)")


def tag_of(element: Element) -> str:
    """An element's name. One from another namespace than SVG's keeps its prefix."""
    return element.tag.removeprefix("{http://www.w3.org/2000/svg}")


class Cascade:
    """Computes the styles of the elements under `root`."""

    def __init__(self, root: Element) -> None:
        self._matched = _match_sheets(root)
        self._parents = {child: parent for parent in root.iter() for child in parent}
        self._inline = cache(_declarations)
        self._own = cache(self._own_values)
        self.in_place = cache(self._style_in_place)

    def style(self, element: Element, parent: Style) -> Style:
        """The element's attributes and properties, where it is drawn inside a `parent`."""
        style = {k: v for k, v in parent.items() if k in _INHERITED or k.startswith("--")}
        own = self._own(element)
        style.update(own)
        for name, value in own.items():
            if "var(" in value:
                value = _VARIABLE.sub(lambda m: style.get(m[1], m[2] or ""), value[:_MAX_VALUE])
                value = style[name] = value.strip()[:_MAX_VALUE]
            if value in ("inherit", "unset", "initial", "") or (name, value) == (
                "color",
                "currentcolor",
            ):
                inherits = value == "inherit" or (value != "initial" and name in _INHERITED)
                if inherits and name in parent:
                    style[name] = parent[name]
                else:
                    del style[name]
        if "font-size" in own:
            above = float(parent.get("font-size", FONT_SIZE))
            style["font-size"] = str(parse_length(style.get("font-size"), above, above, above))
        return style

    def _style_in_place(self, element: Element) -> Style:
        """The style of an element where it stands in the document."""
        above = self.in_place(self._parents[element]) if element in self._parents else {}
        return self.style(element, above)

    def _own_values(self, element: Element) -> Style:
        values = {name: value.strip() for name, value in element.items()}
        declared = [*self._matched.get(element, ()), *self._inline(values.pop("style", ""))]
        return values | {name: value for _, name, value in sorted(declared, key=lambda d: d[0])}


def _declarations(content: Any) -> list[Declaration]:
    found = []
    for each in tinycss2.parse_blocks_contents(content, skip_comments=True):
        if each.type == "declaration":
            value = tinycss2.serialize([t for t in each.value if t.type != "comment"]).strip()
            name = each.name if each.name.startswith("--") else each.lower_name
            found.append((each.important, name, value.lower() if value.isalpha() else value))
    return found


def _rules(content: Any) -> Iterator[Any]:
    """The style rules that apply on a light screen of any size."""
    for rule in tinycss2.parse_stylesheet(content, skip_comments=True):
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content:
            query = tinycss2.serialize(rule.prelude).lower()
            on_screen = rule.lower_at_keyword == "media" and _SCREEN.search(query)
            if on_screen or rule.lower_at_keyword == "layer":
                yield from _rules(rule.content)


def _match_sheets(root: Element) -> dict[Element, list[Declaration]]:
    """What the document's style sheets declare for each element, weakest first."""
    sheets = [
        "".join(each.itertext())
        for each in root.iter()
        if tag_of(each) == "style" and _SCREEN.search(each.get("media", ""))
    ]
    if not sheets:
        return {}
    import cssselect2

    matcher = cssselect2.Matcher()
    for rule in (rule for sheet in sheets for rule in _rules(sheet)):
        try:
            selectors = cssselect2.compile_selector_list(rule.prelude)
        except cssselect2.SelectorError:  # a browser skips the rule too
            continue
        for selector in selectors:
            matcher.add_selector(selector, _declarations(rule.content))
    return {
        each.etree_element: [d for *_, pseudo, ds in matcher.match(each) if not pseudo for d in ds]
        for each in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree()
    }

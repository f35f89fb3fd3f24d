"""The library's messages in the page's own terms: it has controls, and no command-line flags."""

import ast
import re
from contextlib import suppress
from typing import Any

_REWORDINGS = (
    (r"\S*[/\\]loopdraw-\w+[/\\](?:upload\.[\w.]+: )?", ""),  # a temporary folder
    (r"pick one with --name \(name=\)", "pick one"),
    (r"--fill \(fill=\w*\)", "Fill gaps"),
    (r"say where it is with --point or --box", "click on it"),
    (r"as --height-mm does", "by giving it a height"),
    (r" \(--[\w-]+[^)]*\)", ""),
    (r"--([a-z][\w-]*) \(\w+=\w*\)", r"the \1 setting"),
)


def reworded(message: str) -> str:
    """An error or a warning, for the page."""
    for pattern, wording in _REWORDINGS:
        message = re.sub(pattern, wording, message)
    return message


def refusal(message: str) -> dict[str, Any]:
    """The answer for an error. If a file needs a structure picked, it lists the `structures`."""
    answer: dict[str, Any] = {"error": reworded(message)}
    if asked := re.search(r"pick one with --name \(name=\)(?:: (.*))?", message):
        answer["structures"] = []
        with suppress(ValueError, SyntaxError):
            answer["structures"] = ast.literal_eval(f"[{asked[1] or ''}]")
    return answer

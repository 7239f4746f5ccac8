"""Phrases that messages share."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from saltinfra.core.secrets import without_passwords

NOTHING_DECLARED = "nothing is declared"
UNKNOWN = "(known after the run)"


def some(names: Iterable[object], most: int = 5) -> str:
    """The first few of `names`, and how many more there are."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def plural(noun: str) -> str:
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + ("es" if noun.endswith("s") else "s")


def did_you_mean(word: object, known: Iterable[object]) -> str:
    """A suggestion to append to a message, or nothing."""
    by_lower_case = {str(candidate).lower(): candidate for candidate in known}
    close = get_close_matches(str(word).lower(), by_lower_case, n=1)
    return f"; did you mean `{by_lower_case[close[0]]}`?" if close else ""


def to_wait_longer(setting: str = "wait_timeout") -> str:
    """A sentence to append to the message of a timeout."""
    return f". To wait longer, raise `{setting}`"


def printable(text: str) -> str:
    """With each character that a terminal might obey written out, as in `\\x1b`. Tabs stay."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\t" else ascii(char)[1:-1] for char in text)


def shortened(text: str, most: int = 80) -> str:
    text = without_passwords(text)  # once cut, a password could not be told from other text
    return text if len(text) <= most else f"{text[:most]}..."

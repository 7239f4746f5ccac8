"""The characters that MAAS accepts in names."""

from typing import NamedTuple


class Spelling(NamedTuple):
    pattern: str
    description: str  # of the pattern, for the error message


WORD = Spelling(r"[\w-]{1,256}", "up to 256 letters, digits, hyphens and underscores")
WORDS = Spelling(r"\w[ \w-]{0,255}", "up to 256 letters, digits, underscores, and inner spaces and hyphens")

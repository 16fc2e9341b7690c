"""What a terminal expects of a program. This file imports nothing, so that the command starts quickly."""

INTERRUPTED = 130
"""The exit status after Ctrl-C."""


def printable(text: str) -> str:
    """Text on one line, with nothing in it that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in text)

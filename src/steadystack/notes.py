"""What we tell the user about the things we noticed or decided."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Note:
    """One or two plain sentences. `kind` is a stable slug for programs; a `warning` is shown first."""

    kind: str
    text: str
    warning: bool = False

    def __str__(self) -> str:
        return self.text


def worded(notes: Iterable[Note]) -> list[str]:
    """A line for each note, warnings first."""
    ordered = sorted(notes, key=lambda note: not note.warning)
    return [f"{'Warning' if note.warning else 'Note'}: {note.text}" for note in ordered]


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"

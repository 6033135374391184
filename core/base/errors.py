"""The errors that users are meant to read."""

from __future__ import annotations

from collections.abc import Iterable


class InputError(ValueError):
    """The data or the options cannot be used. The message names the cause and the remedy."""


class Caveat(str):
    """A warning that changes what a result means, so that its report opens with it."""


def listing(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items for a message.

    >>> listing("abcd", most=2)
    "'a', 'b' and 2 more"
    """
    everything = list(items)
    quoted = [f"'{str(item)[:200]}'" for item in everything[:most]]
    if len(everything) > most:
        quoted.append(f"{len(everything) - most:,} more")
    return " and ".join([", ".join(quoted[:-1]), quoted[-1]]) if len(quoted) > 1 else "".join(quoted)


def counted(number: int, noun: str) -> str:
    """A number with its noun.

    >>> counted(1, "feature"), counted(1200, "feature")
    ('1 feature', '1,200 features')
    """
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

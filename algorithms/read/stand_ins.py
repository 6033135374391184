"""Finding a saved model's fields in a layer, where they may have other names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ...core.base.errors import InputError, listing
from ..run.call import Call
from .sources import source_of


def input_names(call: Call, numbers: Sequence[str], categories: Sequence[str] = ()) -> dict[str, str]:
    """The input's name for each of the model's fields. FIELDS holds the stand-ins, in the model's order."""
    needed, given = [*numbers, *categories], call.fields("FIELDS")
    if given and len(given) not in (len(numbers), len(needed)):
        raise InputError(
            f"The model uses {len(needed)} fields, and {len(given)} stand-ins are given. Give one for each of "
            f"{listing(needed, 30)}, in that order."
        )
    # The dialog lists fields in the layer's order, so the model's own names in any order mean themselves.
    names = dict(zip(needed, needed if set(given) <= set(needed) else given + needed[len(given) :]))
    for old, new in names.items():
        if old != new:
            (call.warn if new in needed else call.log)(f"'{new}' stands in for '{old}'.")
    fields = source_of(call, "INPUT").fields
    if missing := [name for name in names.values() if fields.lookupField(name) < 0]:
        raise InputError(
            f"The layer lacks the model's fields {listing(missing)}. Choose stand-ins (FIELDS) for "
            f"{listing(needed, 30)}, in that order."
        )
    return names


def reference_names(call: Call, in_input: Mapping[str, str]) -> dict[str, str]:
    """The reference is often the training layer, with the fields under their first names."""
    fields = source_of(call, "REFERENCE").fields
    return {old: new if fields.lookupField(new) >= 0 else old for old, new in in_input.items()}

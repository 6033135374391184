"""What labels mean in the common languages: missing, yes and no, low and high. All are in folded case."""

# ruff: noqa: RUF001
from __future__ import annotations

import re
from collections.abc import Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.casefold().split())


MISSING = _words("na n/a #n/a n.a. nan null <null> <na> - . ?")
_YES = _words(
    "1 yes ja oui si sí sì sim da да так tak ano áno igen kyllä evet ναι ya 是 有 はい あり 예 네 نعم כן हाँ có "
    "wahr vrai verdadero verdadeiro vero waar sant prawda истина "
    "present presence presente presencia presença presenza présent présence vorhanden anwesend aanwezig "
    "positive pos + positiv positif positivo detected occupied success"
)
_NO = _words(
    "0 no nein non não nao nee nej nei ne нет ні nie nem ei hayır hayir όχι nu tidak không "
    "否 无 いいえ なし 아니요 لا לא नहीं "
    "falsch faux falso onwaar falskt fałsz ложь none not "
    "absent absence ausente ausencia ausência assente assenza abwesend afwezig negative neg - negativ négatif negativo"
)
# These mean yes and no only beside each other.
_PAIRS = {("n", "y"), ("n", "j"), ("n", "o"), ("n", "s"), ("f", "t"), ("f", "v"), ("f", "w"), ("a", "p"), ("off", "on")}
_NEGATION = re.compile(r"(?:no|non|not|un|kein|keine|nicht|sans|sin|sem|geen|pas)[ _-]?(.+)")
_LEVELS = (
    _words(
        "low lo l lower small short below under down less min < <= ≤ niedrig gering tief klein bas basse faible petit "
        "bajo baja baixo baixa basso bassa laag låg lav niski низкий 低"
    ),
    _words("medium med mid middle m moderate mittel moyen moyenne medio media médio média midden средний 中"),
    _words(
        "high hi h higher large big long above over up more max > >= ≥ hoch groß haut haute élevé élevée fort grand "
        "alto alta hoog hög høy høj wysoki высокий 高"
    ),
)


def yes_or_higher(first: str, second: str) -> int | None:
    """Which of two folded labels is the yes or the higher; None if they do not say.

    >>> yes_or_higher("ja", "nein"), yes_or_higher("low risk", "high risk"), yes_or_higher("oak", "ash")
    (0, 1, None)
    """
    for rank in (_answer, _level):
        ranks = rank(first, second), rank(second, first)
        if ranks[0] is not None and ranks[1] is not None and ranks[0] != ranks[1]:
            return int(ranks[1] > ranks[0])
    return None


def are_codes(labels: Sequence[str], missing: str) -> bool:
    """Whether these labels are codes such as countries' or elements', among which `missing` (NA) is one more; or signs.

    >>> are_codes(["ZA", "BW"], "NA"), are_codes(["SI", "NO"], "NA"), are_codes(["oak", "ash"], "NA")
    (True, False, False)
    """
    if missing == "-":
        return "+" in labels
    if len(labels) == 2 and yes_or_higher(*map(str.casefold, labels)) is not None:
        return False
    alike = [label for label in labels if _shape(label) == _shape(missing)]
    return missing.isalpha() and len(missing) == 2 and len(alike) > len(labels) / 2


def _shape(label: str) -> tuple[bool, ...]:
    return label.isalpha(), *map(str.isupper, label)


def _answer(label: str, other: str) -> int:
    negated = _NEGATION.fullmatch(label)
    if label in _NO or (label, other) in _PAIRS or (negated and negated[1] == other):
        return -1
    return int(label in _YES)


def _level(label: str, other: str) -> int | None:
    """By the words in which the two differ."""
    own, others = (set(re.findall(r"[<>]=?|[≤≥]|[^\W_]+", text)) for text in (label, other))
    return next((rank for rank, words in enumerate(_LEVELS) if words & (own - others)), None)

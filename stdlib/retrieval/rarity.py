"""Which of a query's terms are worth scoring. The commonest cost the most, and say the least."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Final

_MATCHES_ALONE: Final = 20_000
_MATCHES_BESIDE_VECTORS: Final = 500


def most_matches(has_vectors: bool) -> int:
    """How many are scored. A term's matches need only be counted to one past this."""
    return _MATCHES_BESIDE_VECTORS if has_vectors else _MATCHES_ALONE


def worth_scoring(matches: Mapping[str, int], has_vectors: bool) -> list[str]:
    rarest = sorted(filter(matches.__getitem__, matches), key=matches.__getitem__)
    totals = accumulate(matches[term] for term in rarest)
    most = most_matches(has_vectors)
    chosen = [term for term, total in zip(rarest, totals, strict=True) if total <= most]
    return chosen if chosen or has_vectors else rarest  # There is nothing else to go by.

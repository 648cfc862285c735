"""When to stop: at the first local maximum of SDML."""

from collections.abc import Sequence


def first_maximum(curve: Sequence[float]) -> int | None:
    """Index of the first value that the curve rises to and then falls from, if there is one.

    The ends are never maxima. Of a level top, it is the last value.
    """
    risen = False
    for index in range(1, len(curve)):
        if risen and curve[index] < curve[index - 1]:
            return index - 1
        risen = risen or curve[index] > curve[index - 1]
    return None

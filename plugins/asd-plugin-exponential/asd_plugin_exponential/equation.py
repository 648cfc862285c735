"""Equation 7, ``sum(-lambda * exp(-score / t))``, in a form that float64 can hold."""

import numpy as np

from asd_host import Array

LARGEST = 1e300


def fused(scores: Array, lambdas: Array, temperatures: Array, reference: Array) -> Array:
    """``-log(equation 7 at scores / equation 7 at reference)``, which rises with equation 7.

    ``scores`` is ``(clips, members)`` and ``reference`` ``(members,)``. ``lambdas`` and
    ``temperatures`` are ``(settings, members)``, with a lambda above 0 in every setting.
    Returns ``(settings, clips)``.
    """
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        # Each member's share of the sum at the reference, and how the clip's score moves it.
        log_share = _bounded(-reference / temperatures).T
        log_share = np.where(lambdas.T > 0, log_share, -np.inf)
        log_share = log_share - log_share.max(axis=0) + np.log(lambdas.T)
        log_share = (log_share - _log_sum_exp(log_share))[:, :, None]
        move = _bounded((reference - scores).T[:, None, :] / temperatures.T[:, :, None])

        far = _log_sum_exp(log_share + move)
        # Near the reference, sum each member's change rather than its term: a large term that
        # hardly moves would otherwise round away the small ones that decide the order.
        changes = np.exp(log_share + move.clip(min=0)) * np.copysign(np.expm1(-abs(move)), move)
        near = np.log1p(changes.sum(axis=0))
    return -np.where(abs(far) < 0.5, near, far)


def _bounded(values: Array) -> Array:
    return values.clip(-LARGEST, LARGEST)


def _log_sum_exp(values: Array) -> Array:
    highest = values.max(axis=0)
    return highest + np.log(np.exp(values - highest).sum(axis=0))

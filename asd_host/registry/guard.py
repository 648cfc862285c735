"""Every call into a plugin passes through here, so that a failure names its member and clip."""

import json
import math
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real

import numpy as np

from asd_host.contract import Array, Explanation, State
from asd_host.errors import AsdError, DamagedFile, PluginError, UsageError


class Breach(Exception):
    """A plugin returned something that the contract forbids."""


@contextmanager
def blame(who: str, doing: str) -> Iterator[None]:
    """Turn whatever a plugin raises into a PluginError: "WHO failed while DOING: cause"."""
    try:
        yield
    except (PluginError, DamagedFile):  # the host's own, on their way through the plugin
        raise
    except (AsdError, Breach) as error:
        kind = UsageError if isinstance(error, UsageError) else PluginError
        raise kind(f"{who} failed while {doing}: {error}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        trail = "".join(traceback.format_list(frames[2:][-4:])).rstrip()
        cause = f"{type(error).__name__}: {error}"
        raise PluginError(f"{who} failed while {doing}: {cause}\n{trail}") from error


def checked_features(value: object, dims: int | None = None) -> Array:
    """``value`` as read-only features, with ``dims`` columns if that is known."""
    if not isinstance(value, np.ndarray):
        raise Breach(f"extract returned {type(value).__name__}, not a (frames, dims) array.")
    if value.ndim != 2 or not value.size:
        raise Breach(f"extract returned shape {value.shape}, not (frames, dims), both above 0.")
    if dims is not None and value.shape[1] != dims:
        raise Breach(f"extract returned {value.shape[1]} dims, after {dims} for another clip.")
    if value.dtype != np.float32:
        raise Breach(f"extract returned {value.dtype}, not float32. Add .astype(np.float32).")
    if not np.isfinite(value).all():
        raise Breach("extract returned NaN or infinite values.")
    features = np.array(value, order="C")  # a copy, as the plugin may reuse its buffer
    features.flags.writeable = False
    return features


def checked_score(value: object) -> float:
    if isinstance(value, np.ndarray) and value.shape == ():
        value = value.item()
    if not isinstance(value, Real):
        what = f"shape {value.shape}" if isinstance(value, np.ndarray) else type(value).__name__
        raise Breach(f"it returned {what}, not one number.")
    if not math.isfinite(value):
        raise Breach(f"it returned {float(value)}, not a finite score.")
    return float(value)


def checked_state(value: object) -> State:
    """``value`` as it will come back from the store: arrays, and the rest through JSON."""
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise Breach(f"fit returned {type(value).__name__}, not a dict with text keys.")
    state = {}
    for key, item in value.items():
        if isinstance(item, np.ndarray) and item.dtype.kind in "biufc":
            state[key] = item
            continue
        try:
            state[key] = json.loads(json.dumps(item, default=np.generic.item))
        except (TypeError, ValueError):
            raise Breach(
                f'fit returned {type(item).__name__} under "{key}". Each value must be one '
                "numeric array, or plain JSON data with no array inside."
            ) from None
    return state


def checked_explanation(value: object) -> Explanation | None:
    if value is None:
        return None
    if not isinstance(value, Explanation):
        raise Breach(f"explain returned {type(value).__name__}, not an Explanation or None.")
    low, high, change = map(checked_score, (value.low_hz, value.high_hz, value.change_db))
    span = value.span and (checked_score(value.span[0]), checked_score(value.span[1]))
    return Explanation(low, high, change, str(value.quantity), span)

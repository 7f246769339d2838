"""Turn what users pass into clean numbers, or say what is wrong with it."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
NanPolicy = Literal["raise", "omit"]
Index = NDArray[np.intp]
#: Some of the rows: a run of them, or their numbers.
Which = slice | Index

#: Values handled at a time: few enough for the temporaries to stay in the processor's cache.
CHUNK = 1 << 15
#: The interval with no ends.
LINE = (-np.inf, np.inf)
#: Values stay under this, and their range over its inverse, so that their squares are floats too.
LARGEST = 1e150
#: Added to what may be zero, this keeps a logarithm or a ratio finite and changes nothing else.
TINY = 1e-300


def chunks(length: int, size: int = CHUNK) -> list[slice]:
    """Consecutive slices that cover ``range(length)``."""
    return [slice(start, start + size) for start in range(0, length, size)]


def numbers(values: Any, name: str) -> NDArray[Any]:
    """An array of real numbers, with NaN where one is missing. Numeric arrays are not copied."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} has rows whose lengths differ; pad them with NaN.") from None
    if array.dtype == object:
        array = _from_objects(array, name)
    elif array.dtype.kind not in "iuf":
        raise _not_numbers(name, array.dtype.type.__name__.rstrip("_"))
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.nan, array)
    return array


def _from_objects(array: NDArray[Any], name: str) -> Array:
    """Python's numbers as floats, with NaN for None and for pandas's NA."""
    kinds = set(map(type, array.flat))
    missing = {kind for kind in kinds if kind.__name__ in ("NoneType", "NAType")}
    if others := [kind for kind in kinds - missing if not issubclass(kind, Real | Decimal)]:
        raise _not_numbers(name, min(kind.__name__ for kind in others))
    floats = (np.nan if type(value) in missing else value for value in array.flat)
    return np.fromiter(floats, float, array.size).reshape(array.shape)


def _not_numbers(name: str, kind: str) -> TypeError:
    found = "strings" if kind == "str" else f"{kind} values"
    return TypeError(f"{name} must hold real numbers, not {found}; convert it to floats first.")


def column(values: Any, name: str) -> NDArray[Any]:
    """One variable, as a one-dimensional array."""
    array = numbers(values, name)
    if array.ndim > 2 or (array.ndim == 2 and array.shape[1] != 1):
        raise ValueError(
            f"{name} must be one column, but has shape {array.shape}. Pick a column or, if each "
            "row holds repeated measurements of one subject, use noise=Replicates()."
        )
    return array.reshape(-1)


def finite_range(
    array: NDArray[Any], name: str, nan_policy: NanPolicy, *, gaps: bool = False
) -> tuple[float, float]:
    """The least and greatest finite values. Any other is refused, unless it is to be omitted.

    ``gaps`` makes NaN ordinary, as it is in a table of replicates.
    """
    choice(nan_policy, "nan_policy", ("raise", "omit"))
    if array.size == 0:
        raise ValueError(f"{name} is empty; pass at least 3 values.")
    # The first two pass over NaN, and the others return it.
    lower, higher = (np.fmin, np.fmax) if gaps or nan_policy == "omit" else (np.minimum, np.maximum)
    low, high = np.inf, -np.inf
    for rows in chunks(len(array)):
        part = array[rows]
        ends = [lower.reduce(part, None), higher.reduce(part, None)]
        if not np.isfinite(ends).all():
            if nan_policy == "raise" and (np.isinf(ends).any() or not gaps):
                raise _not_finite(array, name, gaps)
            part = part[np.isfinite(part)]
            ends = [part.min(initial=np.inf), part.max(initial=-np.inf)]
        low, high = min(low, float(ends[0])), max(high, float(ends[1]))
    if low > high:
        raise ValueError(f"{name} has no finite values; pass at least 3.")
    if max(-low, high) > LARGEST or 0 < high - low < 1 / LARGEST:
        raise ValueError(f"{name} is past the limits of 1e-150 and 1e150; change its unit.")
    return low, high


def _not_finite(array: NDArray[Any], name: str, gaps: bool) -> ValueError:
    found = {
        "NaN (missing)": 0 if gaps else np.isnan(array).sum(),
        "infinite": np.isinf(array).sum(),
    }
    counts = " and ".join(f"{count} {kind}" for kind, count in found.items() if count)
    return ValueError(
        f"{name} must be finite, but has {counts} values among {array.size}; "
        "remove them, or pass nan_policy='omit'."
    )


def scalar(value: Any, name: str, low: float = 0, high: float = np.inf) -> float:
    """One real number strictly between ``low`` and ``high``."""
    array = numbers(value, name)
    if array.ndim:
        raise TypeError(f"{name} must be one number, but has shape {array.shape}.")
    if not low < array < high:
        raise ValueError(f"{name} must lie strictly between {low:g} and {high:g}, but is {value}.")
    return float(array)


def whole(value: Any, name: str, limit: int) -> int:
    """One whole number from 1 to ``limit``."""
    number = scalar(value, name, -np.inf)
    if not (1 <= number <= limit and number.is_integer()):
        raise ValueError(
            f"{name} must be a whole number from 1 to the limit of {limit}, but is {value}."
        )
    return int(number)


def choice(value: Any, name: str, options: tuple[str, ...]) -> None:
    """Refuse anything but one of the options."""
    if not (isinstance(value, str) and value in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")


def pointwise(function: Callable[[Array], Array], points: ArrayLike, name: str = "x") -> Any:
    """Apply a function of a vector to points of any shape, in chunks. NaN stays NaN."""
    array = numbers(points, name)
    flat, result = array.reshape(-1), np.empty(array.size)
    for part in chunks(array.size):
        x = flat[part].astype(float, copy=False)
        missing = np.isnan(x)
        result[part] = function(np.where(missing, 0, x) if missing.any() else x)
        result[part][missing] = np.nan
    return result.reshape(array.shape)[()]


def probabilities(q: ArrayLike) -> NDArray[Any]:
    """Checked levels of quantiles."""
    q = numbers(q, "q")
    if (q < 0).any() or (q > 1).any():
        raise ValueError("q must lie between 0 and 1; divide percentages by 100.")
    return q


def interval(ends: Any, name: str) -> tuple[float, float]:
    """A lower and a higher end. None stands for no end, or for neither."""
    if isinstance(ends, tuple | list) and len(ends) == 2:
        if any(np.ndim(end) for end in ends):
            raise ValueError(f"{name} takes one lower and one higher end for all rows, not arrays.")
        ends = [-np.inf if ends[0] is None else ends[0], np.inf if ends[1] is None else ends[1]]
    array = numbers(LINE if ends is None else ends, name)
    if array.shape != (2,) or not array[0] < array[1]:
        raise ValueError(
            f"{name} must be a lower and a higher end, such as (0, np.inf), but is {ends}."
        )
    return float(array[0]), float(array[1])


def labels(values: Any) -> Any:
    """The index of a pandas Series or DataFrame, and None for anything else."""
    return values.index if hasattr(values, "iloc") else None


def one_each(values: Any, name: str, y: Any, *, or_one: bool = False) -> NDArray[Any]:
    """A column with an entry for each row of ``y`` or, if ``or_one``, a single one for all."""
    array, rows = column(values, name), len(y) if np.ndim(y) else 1
    if len(array) != rows and not (or_one and len(array) == 1):
        raise ValueError(
            f"{name} has length {len(array)} but y has length {rows}; give one for each value."
        )
    own, theirs = labels(values), labels(y)
    if own is not None and theirs is not None and not own.equals(theirs) and own.isin(theirs).all():
        raise ValueError(
            f"{name} and y have the same pandas labels in different orders; put them in one order, "
            "or pass arrays to pair them by position."
        )
    return np.broadcast_to(array, rows)

"""Samples in a form that the timeline can draw: pictures, tokens or rows of numbers."""

import base64
import math
from typing import Any

import numpy as np

_MOST_SAMPLES = 6
_MOST_NUMBERS = 48
_SIDE = 48  # pixels


def exhibits(arrays: list[np.ndarray], rows: list[int], indices: list[int]) -> list[dict[str, Any]]:
    """Those rows, and after them one other to compare them with."""
    if not arrays or not rows:
        return []
    shown = rows[:_MOST_SAMPLES]
    usual = [row for row in range(len(arrays[0])) if row not in rows][:1]
    return [
        {
            "row": row,
            "index": indices[row] if row < len(indices) else None,
            "guilty": row in shown,
            "parts": [_part(values[row]) for values in arrays[:3]],
        }
        for row in shown + usual
    ]


def _part(sample: np.ndarray) -> dict[str, Any]:
    values = np.asarray(sample, np.float64)
    finite = values[np.isfinite(values)]
    span = f"{finite.min():.4g} to {finite.max():.4g}" if finite.size else ""
    span += f"{', ' * bool(span)}{values.size - finite.size} not finite" * (
        finite.size < values.size
    )
    if (picture := _as_picture(values)) is not None:
        return {"as": "picture", "range": span, **_pixels(picture, finite)}
    flat = values.reshape(-1)
    are_tokens = values.ndim == 1 and len(flat) > 1 and (flat == np.floor(flat)).all()
    texts = [f"{x:.0f}" if are_tokens else f"{x:.4g}" for x in flat[:_MOST_NUMBERS]]
    texts += [f"… {len(flat) - _MOST_NUMBERS:,} more"] * (len(flat) > _MOST_NUMBERS)
    return {"as": "tokens" if are_tokens else "row", "range": span, "items": texts}


def _as_picture(values: np.ndarray) -> np.ndarray | None:
    """As (height, width, channels)."""
    side = math.isqrt(values.size)
    if values.ndim == 1 and side * side == values.size and side >= 16 and values.max() > 0:
        is_whole = (values == np.floor(values)).all() and values.max() > 255
        values = values if is_whole else values.reshape(side, side)
    if values.ndim == 2:
        values = values[..., None]
    elif values.ndim == 3 and values.shape[-1] not in (1, 3):
        values = np.moveaxis(values[: 3 if len(values) == 3 else 1], 0, -1)
    return values if values.ndim == 3 and min(values.shape[:2]) >= 4 else None


def _pixels(picture: np.ndarray, finite: np.ndarray) -> dict[str, Any]:
    stride = math.ceil(max(picture.shape[:2]) / _SIDE)
    picture = picture[::stride, ::stride]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
    with np.errstate(all="ignore"):
        levels = np.nan_to_num((picture - low) / ((high - low) or 1) * 255).clip(0, 255)
    colours = np.broadcast_to(levels, (*picture.shape[:2], 3)).astype(np.uint8)
    colours[~np.isfinite(picture).all(axis=2)] = 255, 0, 110
    height, width = picture.shape[:2]
    return {"height": height, "width": width, "rgb": base64.b64encode(colours.tobytes()).decode()}

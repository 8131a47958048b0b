"""The back of a fist, which has no finger valleys, is located by its outline."""

import cv2
import numpy as np

from doorward.traits import Frame, Patch

WORKING_SIDE = 256
"""Pixels on the longer side of the image in which the outline is found."""
LEAST_CONTRAST = 20
"""Grey levels between hand and background."""
AREA = (0.03, 0.85)
"""The least and most of a frame that a fist fills."""
VEIN = 7
FINGER = 21
"""Working pixels. Dark lines narrower than the first are filled; lumps narrower than the second are cut off."""
SIDE = 1.1
"""The square's side, in widths of the fist."""
KNUCKLES = 99.0
"""The percentile of the outline's area at which the knuckles end: one of them always stands out."""


def fist_patch(frame: Frame, side: int = 128) -> Patch | None:
    """A square that ends at the knuckles, which are turned to the top. The arm enters from above or below."""
    shrink = WORKING_SIDE / max(frame.shape)
    if min(frame.shape) * shrink < FINGER:
        return None
    outline = _outline(
        np.asarray(cv2.resize(frame, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA))
    )
    if outline is None:
        return None
    if outline[0].sum() > outline[-1].sum():
        frame, outline = frame[::-1, ::-1], outline[::-1, ::-1]
    rows, columns = np.nonzero(outline)
    top = np.percentile(rows, 100 - KNUCKLES)
    widths = outline.sum(axis=1)
    # The widest rows lie just behind the knuckles. Further down, the outline moves with the wrist.
    width = float(np.percentile(widths[widths > 0], 90))
    middle = columns[rows < top + width / 2].mean()
    step = SIDE * width / side
    placing = np.array([[step, 0, middle - SIDE * width / 2], [0, step, top]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    smooth = cv2.GaussianBlur(np.ascontiguousarray(frame), (0, 0), step / shrink / 3)
    grey = cv2.warpAffine(smooth, placing / shrink, (side, side), flags=flags)
    skin = cv2.warpAffine(np.ascontiguousarray(outline), placing, (side, side), flags=flags)
    return Patch(np.asarray(grey, np.uint8), skin > 0)


def _outline(small: Frame) -> Frame | None:
    """1 on the largest bright shape."""
    level, bright = cv2.threshold(small, 0, 1, cv2.THRESH_OTSU)
    if not AREA[0] < bright.mean() < AREA[1]:
        return None
    if small[small > level].mean() - small[small <= level].mean() < LEAST_CONTRAST:
        return None
    for operation, width in ((cv2.MORPH_CLOSE, VEIN), (cv2.MORPH_OPEN, FINGER)):
        bright = cv2.morphologyEx(
            bright, operation, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width))
        )
    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    outline = np.zeros_like(small)
    cv2.drawContours(outline, [max(contours, key=cv2.contourArea)], 0, (1,), cv2.FILLED)
    return outline if outline.mean() > AREA[0] else None

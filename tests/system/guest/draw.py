"""draw.py PERSON FOLDER: writes a drawn person's right eye and hand, as `doorward enrol --from` takes them."""

import sys
from pathlib import Path

import cv2

from doorward.api import draw_eye
from doorward.simulation.synthetic.hand import draw_posed_hand
from doorward.simulation.synthetic.hand_model import HandPose


def draw_spread_hand(identity, capture):
    """The last release reads no other pose."""
    return draw_posed_hand(identity, capture, HandPose(spread=0.9, thumb=0.9))


def draw(person, folder):
    for trait, drawing in (("iris", draw_eye), ("palm", draw_spread_hand)):
        Path(folder, trait).mkdir(parents=True)
        for capture in range(2):
            cv2.imwrite(f"{folder}/{trait}/{capture}.png", drawing(2 * person + 1, capture))


if __name__ == "__main__":
    draw(int(sys.argv[1]), sys.argv[2])

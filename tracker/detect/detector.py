"""What the tracker asks of a detector."""

from typing import Protocol


class Detector(Protocol):
    """Finds boxes in a frame."""

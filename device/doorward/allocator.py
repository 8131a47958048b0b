"""Making glibc give freed memory back to the system. By itself it keeps as much as the largest task ever took."""

import ctypes

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
LARGE_BYTES = 16 << 20
"""Less than the hash of a PIN takes."""

_libc = ctypes.CDLL(None)


def return_large_blocks_at_once() -> None:
    """From now on, in every thread. Smaller blocks are kept for reuse, which spares the page faults of each image."""
    _libc.mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)
    _libc.mallopt(M_TRIM_THRESHOLD, LARGE_BYTES)


def return_free_memory() -> None:
    _libc.malloc_trim(0)

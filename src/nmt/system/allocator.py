"""How a rank gets its memory.

TensorFlow's own pool never gives memory back, so scoring and saving would come on top of a step's peak. glibc gives
large blocks back at once, and clearing them again costs a large model a fifth of its speed. So a rank has one heap for
everything, which shrinks only when it is told to.
"""

import ctypes
import platform

ALLOCATOR = {
    "TF_ONEDNN_USE_SYSTEM_ALLOCATOR": "1",
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}


def return_free_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

"""Data parallelism in one process that works with torch.compile."""

import torch  # noqa: F401  The native module needs its libraries loaded.

from crosswire._data_parallel import DataParallel

__all__ = ["DataParallel"]

"""numba's cache on disk, without the cost of starting its compiler."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):
    """numba imports all that it could compile before it even looks for a cached function.

    That takes longer than most commands' work, and finished machine code needs only numba's
    runtime. The exception is code that hashes, so a kernel uses no set or dictionary.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """None if it has yet to be compiled."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)
        return None

"""The one way that kernels are compiled."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums be reordered and fused, so loops vectorise, while NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_CREATING = threading.RLock()


class _Kernel:
    """Stands in for a numba function until first use: importing numba would double start-up."""

    def __init__(self, function: Callable[..., Any], fast_math: set[str]) -> None:
        self._function = function
        self._fast_math = fast_math
        self._compiled: Any = None

    def _dispatcher(self) -> Any:
        with _CREATING:
            if self._compiled is None:
                import numba

                from engine.base.kernel_cache import KernelCache

                compiler = numba.njit(nogil=True, fastmath=self._fast_math, error_model="numpy")
                compiled = compiler(self._function)
                with suppress(RuntimeError):  # no folder is writable: compile at every start
                    compiled._cache = KernelCache(self._function)
                self._compiled = compiled
            return self._compiled

    def __call__(self, *arguments: Any) -> Any:
        return (self._compiled or self._dispatcher())(*arguments)

    @property
    def _numba_type_(self) -> Any:
        """How numba recognises this object when another kernel calls it."""
        return self._dispatcher()._numba_type_


def kernel(function: F) -> F:
    """Compile on first use, cache on disk, and release the GIL.

    The cache does not notice a change in another file, so a kernel calls only kernels in its own.
    """
    return cast(F, _Kernel(function, _FAST_MATH))


def short_loop_kernel(function: F) -> F:
    """A `kernel` whose sums stay in order: vectorising a sum of a few terms only slows it down."""
    return cast(F, _Kernel(function, _FAST_MATH - {"reassoc"}))

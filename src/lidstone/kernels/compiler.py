"""Turns annotated Python loops into cached machine code, one signature each, on first use."""

import functools
import importlib
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lidstone.kernels.arrays import layout_of
from lidstone.kernels.cache import Inlined, load_or_compile
from lidstone.kernels.machine import link
from lidstone.lazy import lazily

if TYPE_CHECKING:
    from lidstone.kernels import codegen
else:
    codegen = lazily("lidstone.kernels.codegen")


_BUILDS: dict[str, Callable[[], Any]] = {}  # by the kernel's full name


def helper[F: Callable[..., Any]](function: F) -> F:
    """A function that kernels call. It is inlined into them."""
    return cast(F, Inlined(function, lambda: codegen.helper_type(function)))


def instruction(*types: str) -> Callable[[Callable[..., Any]], Any]:
    """Declares a function of `lanes.py`, by the types of its result and its parameters.

    Its body writes LLVM's code, given a `codegen.Emit` and the arguments.
    """
    return lambda body: Inlined(body.__name__, lambda: codegen.instruction_type(types, body))


def kernel[F: Callable[..., Any]](function: F) -> F:
    """A compiled loop that releases the GIL. Its annotations are its signature."""
    return _on_first_use(function, reorder=False)


def summing_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose sums may be reordered, and so vectorised. NaN tests keep working."""
    return _on_first_use(function, reorder=True)


def compile_all() -> list[str]:
    """Compile or load every kernel now, as when building an image. Returns their names."""
    root = Path(__file__).parents[2]
    for path in sorted(root.glob("lidstone/**/*.py")):
        # Only files with kernels, since others may need an extra that is not installed.
        if re.search(r"^@(summing_)?kernel$", path.read_text("utf-8"), re.MULTILINE):
            importlib.import_module(".".join(path.relative_to(root).with_suffix("").parts))
    for build in _BUILDS.values():
        build()
    return list(_BUILDS)


def _on_first_use[F: Callable[..., Any]](function: F, reorder: bool) -> F:
    @functools.cache
    def build() -> Any:
        parameters = inspect.signature(function).parameters.values()
        signature = [layout_of(parameter.annotation) for parameter in parameters]
        code = load_or_compile(
            function.__name__,
            (function, signature, reorder),
            lambda: codegen.compile_kernel(function, signature, reorder),
        )
        entry = link(code, lambda: codegen.provide_symbols())
        # From now on a call goes straight to the machine code, with no Python frame between.
        call.__setstate__((entry, (), {}, vars(call)))
        return entry

    call: Any = functools.partial(lambda *arguments: build()(*arguments))
    _BUILDS[f"{function.__module__}.{function.__name__}"] = build
    return cast(F, functools.update_wrapper(call, function))

"""`lidstone compile`."""

from lidstone.errors import LidstoneError


def compile() -> None:
    """Compile every kernel now, so that no later run has to, as when building an image.

    For an image that will run on other CPUs, name the oldest, both now and when it runs.

    Examples:
      lidstone compile
      NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES= lidstone compile
    """
    from lidstone.kernels import cache, compiler, machine

    if not (folder := cache.writable_folder()):
        raise LidstoneError(cache.NOWHERE)
    with cache.filling():
        count = len(compiler.compile_all())
    print(
        f"{count} kernels are ready for the CPU {machine.processor()[0]}. New ones are in {folder}."
    )

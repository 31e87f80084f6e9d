"""The model file: safetensors with a format version and a checksum. It holds data, never code."""

import hashlib
import json
import math
import re
from compression import zstd
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import safetensors
import safetensors.numpy

from lidstone.errors import LidstoneError
from lidstone.families.counts import State
from lidstone.files.atomic import MODEL_MARK
from lidstone.kernels.arrays import Array
from lidstone.kernels.threads import in_parallel
from lidstone.model.model import Model
from lidstone.storage.format import assemble, disassemble
from lidstone.storage.migrations import FORMAT, migrate

LARGEST = 16 << 30  # bytes, unpacked
_PACK_FROM, _THREADS_FROM = 1 << 16, 1 << 23  # bytes
STAMP_BYTES = 128


def to_bytes(model: Model) -> bytes:
    description, arrays = disassemble(model)
    if (size := sum(array.nbytes for array in arrays.values())) > LARGEST:
        raise LidstoneError(
            f"The model exceeds the limit of {LARGEST >> 30} GB. Lower max_features."
        )
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    # Words and categories stay readable, so that anyone can check what a file holds.
    large = [n for n, a in arrays.items() if a.nbytes >= _PACK_FROM and not n.endswith(".text")]
    description["packed"] = {name: (arrays[name].dtype.str, arrays[name].shape) for name in large}
    n_jobs = model.settings.n_jobs if size > _THREADS_FROM else 1
    packed = in_parallel(_pack, [arrays[name] for name in large], n_jobs)
    arrays |= zip(large, packed, strict=True)
    text = json.dumps(description, default=_plain, ensure_ascii=False, separators=(",", ":"))
    arrays["description"] = np.frombuffer(text.encode(), np.uint8)
    stamp = {"lidstone": f"{FORMAT} {_checksum(arrays)}"}
    return safetensors.numpy.save(arrays, stamp)


def stamp_of(data: bytes) -> str:
    """The format and checksum at the start of a file, which tell one saved model from another."""
    found = re.search(re.escape(MODEL_MARK) + rb':"(\d+ \w+)"', data[:STAMP_BYTES])
    return found[1].decode() if found else ""


def from_bytes(data: bytes, path: object) -> Model:
    try:
        version, checksum = stamp_of(data).split(" ")
        if int(version) > FORMAT:
            raise _NewerError(
                f"{path} has format {version}, and this Lidstone reads up to {FORMAT}. Upgrade it."
            )
        arrays = safetensors.numpy.load(data)
        if checksum != _checksum(arrays):
            raise LidstoneError("its checksum does not match")
        description = json.loads(arrays["description"].tobytes())
        arrays |= _unpacked(arrays, description["packed"])
        migrate(int(version), description, arrays)
        return assemble(description, arrays)
    except _NewerError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        OSError,
        RecursionError,
        safetensors.SafetensorError,
        zstd.ZstdError,
    ) as error:
        cause = str(error) if isinstance(error, LidstoneError) else "it is cut short or altered"
        raise LidstoneError(
            f"{path} is damaged: {cause.rstrip('.')}. Restore it from a copy, or train again."
        ) from error


class _NewerError(LidstoneError):
    pass


def read(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_from(file, path)


def read_from(file: BinaryIO, name: object) -> bytes:
    start = file.read(64)
    if MODEL_MARK not in start:
        raise LidstoneError(
            f"{name} is not a Lidstone model, or its start is damaged. Models are written by "
            "'lidstone train' and by NaiveBayes.save."
        )
    return start + file.read()


def _checksum(arrays: State) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _pack(array: Array) -> Array:
    """All first bytes, then all second bytes, and so on: counts differ in few of theirs."""
    planes = np.ascontiguousarray(array.reshape(-1, 1).view(np.uint8).T)
    return np.frombuffer(zstd.compress(planes.data, level=1), np.uint8)


def _unpacked(arrays: State, packed: dict[str, Any]) -> State:
    size = sum(math.prod(shape) * np.dtype(kind).itemsize for kind, shape in packed.values())
    if size > LARGEST:
        raise LidstoneError(f"it claims to be over the limit of {LARGEST >> 30} GB")
    names, n_jobs = list(packed), None if size > _THREADS_FROM else 1
    unpacked = in_parallel(lambda name: _unpack(arrays[name], *packed[name]), names, n_jobs)
    return dict(zip(names, unpacked, strict=True))


def _unpack(packed: Array, dtype: str, shape: list[int]) -> Array:
    array = np.empty(shape, dtype)
    planes = np.frombuffer(zstd.ZstdDecompressor().decompress(packed.data, array.nbytes), np.uint8)
    for byte, plane in enumerate(planes.reshape(array.itemsize, array.size)):
        array.reshape(-1).view(np.uint8)[byte :: array.itemsize] = plane
    return array


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise LidstoneError(
        f"Cannot save {value!r}: labels and settings in a file are text, numbers or flags. "
        "Convert them, or use pickle."
    )

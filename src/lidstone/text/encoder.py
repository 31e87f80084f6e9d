"""Texts as vectors, from a pretrained sentence encoder in ONNX form."""

import hashlib
import os
from collections import OrderedDict, defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lidstone.errors import LidstoneError, needs_extra, setting
from lidstone.files.progress import progress
from lidstone.kernels.arrays import Array, Floats2
from lidstone.kernels.strings import Strings
from lidstone.kernels.threads import in_parallel, slices
from lidstone.text.given import BETWEEN

MOST_TOKENS = 128  # of a text are read. Its words are counted to the end
_MOST_BYTES = 32 * MOST_TOKENS  # so that a long text costs no more to tokenise
_BATCH_TOKENS = 512  # larger batches are no faster
_CHUNK = 1 << 14  # texts whose tokens are held at a time
_REMEMBERED = 1 << 16  # vectors: a fit reads its sample several times
_NETWORKS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
_TOKENIZER = "tokenizer.json"


class EncoderId(NamedTuple):
    """What a model records of its encoder."""

    name: str  # on the Hugging Face hub, or a folder
    sha256: str  # of its network and its tokenizer
    size: int

    @classmethod
    def of(cls, name: str | os.PathLike[str]) -> EncoderId:
        name = os.path.abspath(name) if Path(name).is_dir() else os.fspath(name)  # noqa: PTH100
        encoder = _opened(name)
        return cls(name, encoder.sha256, encoder.size)

    def open(self) -> Encoder:
        encoder = _opened(self.name)
        if encoder.sha256 != self.sha256:
            raise LidstoneError(
                f"The encoder {self.name!r} is not the one that the model learned with: its hash "
                f"begins {encoder.sha256[:12]}, not {self.sha256[:12]}. Give a folder with "
                f"that one as {setting('encoder')}, or train again."
            )
        return encoder


class Encoder:
    """A text's vector is the mean of its tokens', at unit length, whatever its batch."""

    def __init__(self, network: Path, tokenizer: Path) -> None:
        with needs_extra("encoder"):
            import onnxruntime
            import tokenizers

        weights, vocabulary = network.read_bytes(), tokenizer.read_bytes()
        self.sha256 = hashlib.sha256(weights + vocabulary).hexdigest()
        # Such a network scales its numbers by the largest in the batch.
        self._batch_tokens = 1 if b"DynamicQuantize" in weights else _BATCH_TOKENS
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # batches run side by side
        self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._output = min(self._session.get_outputs(), key=lambda out: len(out.shape) != 2).name
        self._tokenizer = tokenizers.Tokenizer.from_str(vocabulary.decode()).compile()
        self._truncation = tokenizers.Truncation(MOST_TOKENS)
        self.size: int = self._run(self._token_ids(["a"])).shape[1]
        self._known: OrderedDict[int, Array] = OrderedDict()  # by text's hash, the latest last

    def prepare(self, texts: Strings, n_jobs: int | None) -> None:
        """Encode in threads, and remember these vectors at least until other texts come."""
        self._look_up(texts, n_jobs)

    def vectors(self, texts: Strings) -> Floats2:
        """A row for each text, of NaN if it is empty."""
        return np.array(self._look_up(texts, 1), np.float32).reshape(-1, self.size).astype(float)

    def _look_up(self, texts: Strings, n_jobs: int | None) -> list[Array]:
        keys, found, wanted = texts.keys().tolist(), {}, {}
        for row, key in enumerate(keys):
            try:  # in place of a lock: another thread may drop the key at any time
                self._known.move_to_end(key)
                found[key] = self._known[key]
            except KeyError:
                wanted[key] = row
        if wanted:
            new = self._encoded(texts.take(np.array([*wanted.values()])), n_jobs)
            found.update(zip(wanted, new, strict=True))
            self._known.update(zip(wanted, new, strict=True))
            while len(self._known) > max(len(found), _REMEMBERED):
                self._known.popitem(last=False)
        return [found[key] for key in keys]

    def _encoded(self, texts: Strings, n_jobs: int | None) -> list[Array]:
        """Texts of one length go together, so none is padded."""
        out, done = [np.full(self.size, np.nan, np.float32)] * len(texts.spans), []

        def work(batch: list[tuple[int, list[int]]]) -> None:
            vectors = self._run([ids for _, ids in batch])
            for (row, _), vector in zip(batch, vectors, strict=True):
                out[row] = vector.copy()
                done.append(row)

        with progress("Encoding" if len(out) > 100 else "", lambda: len(done) / len(out)):
            for chunk in slices(len(out), _CHUNK):
                starts = [t.replace(BETWEEN, " ") for t in texts.take(chunk).starts(_MOST_BYTES)]
                by_length = defaultdict(list)
                for row, ids in enumerate(self._token_ids(starts)):
                    if ids and starts[row].strip():
                        by_length[len(ids)].append((chunk.start + row, ids))
                batches = [
                    alike[part]
                    for length, alike in by_length.items()
                    for part in slices(len(alike), self._batch_tokens // length)
                ]
                in_parallel(work, batches, n_jobs)
        return out

    def _token_ids(self, texts: list[str]) -> list[list[int]]:
        """One by one: the library's own threads would not outlive a fork."""
        encode = self._tokenizer.encode
        return [list(encode(t, padding=None, truncation=self._truncation).ids) for t in texts]

    def _run(self, token_ids: list[list[int]]) -> Array:
        ids = np.array(token_ids, np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        [vectors] = self._session.run([self._output], {name: given[name] for name in self._inputs})
        vectors = (vectors if vectors.ndim == 2 else vectors.mean(axis=1)).astype(np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)  # type: ignore[no-any-return]


@lru_cache(maxsize=4)
def _opened(name: str) -> Encoder:
    network, tokenizer = _in_folder(Path(name)) if Path(name).is_dir() else _from_hub(name)
    try:
        return Encoder(network, tokenizer)
    except ImportError, MemoryError:
        raise
    except Exception as error:  # the libraries' errors share no other base
        cause = str(error).partition("\n")[0][:200]
        raise LidstoneError(
            f"The encoder {name!r} cannot be run ({cause}). Name a sentence encoder in ONNX form, "
            "such as Xenova/all-MiniLM-L6-v2."
        ) from error


def _in_folder(folder: Path) -> tuple[Path, Path]:
    networks = [folder / file for file in _NETWORKS if (folder / file).is_file()]
    if not (networks and (folder / _TOKENIZER).is_file()):
        raise LidstoneError(
            f"The folder {folder} holds no encoder. It needs {_TOKENIZER}, and {_NETWORKS[0]} or "
            f"{_NETWORKS[1]}."
        )
    return networks[0], folder / _TOKENIZER


def _from_hub(name: str) -> tuple[Path, Path]:
    """What was downloaded once is used from then on, with no network."""
    with needs_extra("encoder"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetched(file: str) -> Path:
        cached: Any = try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))

    try:
        return fetched(_NETWORKS[0]), fetched(_TOKENIZER)
    except Exception as error:  # likewise
        raise LidstoneError(
            f"The encoder {name!r} is no folder here, and could not be downloaded from the Hugging "
            f"Face hub ({type(error).__name__}). Check the name. Without a network, copy the "
            f"encoder's {_TOKENIZER} and {_NETWORKS[0]} into a folder, and give that folder as "
            f"{setting('encoder')}."
        ) from error

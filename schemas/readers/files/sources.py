"""Opens a file or standard input, compressed or not."""

import bz2
import gzip
import io
import lzma
import os
import shutil
import stat
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, Self

from ...errors import ClickwiseError, WrongCallError
from ..values import MAX_RECORD_BYTES

CHUNK_CHARACTERS = 1 << 19
STANDARD_INPUT = "-"

Input = str | Path | bytes | IO[bytes]
"""A path, the content itself, or an open file that can seek and is at its start."""

_DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def size_of(path: str | Path) -> int | None:
    """The bytes in a file, or None for a pipe."""
    if str(path) == STANDARD_INPUT:
        return None
    try:
        status = os.stat(path)
    except OSError as error:
        raise WrongCallError(f"{path}: {error.strerror}") from error
    if stat.S_ISDIR(status.st_mode):
        raise WrongCallError(f"{path} is a folder: name the files in it")
    return status.st_size if stat.S_ISREG(status.st_mode) else None


class Source:
    """One input. Its first bytes tell what it holds, since a pipe has no name to go by."""

    def __init__(self, input: Input, encoding: str, name: str | None = None) -> None:
        self._input = io.BytesIO(input) if isinstance(input, bytes) else input
        self._encoding = "utf-8-sig" if encoding.lower() in ("utf8", "utf-8") else encoding
        self._stack = ExitStack()
        self.is_utf8 = self._encoding == "utf-8-sig"
        if isinstance(input, str | Path):
            self.size = size_of(input)
            self.name = name or ("standard input" if str(input) == STANDARD_INPUT else str(input))
        else:
            self.size, self.name = None, name or "the body"
        self.unterminated = False
        """Whether `chunks` has come to a last line with no line feed."""
        self.head = ""
        """The start of a text file."""
        self.unit = "line"
        """What its records are numbered by."""

    def place(self, number: int) -> str:
        return f"{self.name} {self.unit} {number}"

    def __enter__(self) -> Self:
        try:
            self._open()
        except BaseException as error:
            self.__exit__(None, error, None)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._stack.close()
        if isinstance(error, _DAMAGE):
            hint = "; check --encoding" if isinstance(error, UnicodeError) else ""
            raise ClickwiseError(f"{self.name} cannot be read: {error}{hint}") from error

    def _open(self) -> None:
        keep = self._stack.enter_context
        self._file: Any = self._input
        if isinstance(path := self._input, str | Path):
            self._file = sys.stdin.buffer if str(path) == STANDARD_INPUT else keep(Path(path).open("rb"))  # noqa: SIM115
            if not self.size:  # a pipe, which could not be read again
                self._file = self._copy_of(self._file)
        self._raw = io.BufferedReader(_Borrowed(self._file), 1 << 16)
        self._stream = self._unpacked(self._raw)
        self.is_parquet = self._stream.peek(4)[:4] == b"PAR1"
        if self.is_parquet:
            self.unit = "row"
        else:
            # Undecodable bytes survive as surrogates, so that they cost their own row only.
            self._text = io.TextIOWrapper(self._stream, self._encoding, "surrogateescape")
            self.head = self._text.read(CHUNK_CHARACTERS)
            if len(self.head) == CHUNK_CHARACTERS and self.head.isspace():
                raise ClickwiseError(f"{self.name} starts with over {CHUNK_CHARACTERS:,} blank characters")
            if self.head[:40].count("\0") > 12:
                raise WrongCallError(f"{self.name} is not UTF-8 text. Give its --encoding, such as utf-16.")

    def _unpacked(self, stream: Any) -> Any:
        start = stream.peek(6)
        if start.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=stream)
        if start.startswith(b"BZh") and start[4:6] in (b"1A", b"\x17r"):
            return bz2.BZ2File(stream)
        if start.startswith(b"\xfd7zXZ"):
            return lzma.LZMAFile(stream)
        if codec := {b"\x28\xb5\x2f\xfd": "zstd", b"\x04\x22\x4d\x18": "lz4"}.get(start[:4]):
            import pyarrow

            return io.BufferedReader(_Borrowed(pyarrow.CompressedInputStream(stream, codec)))
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise ClickwiseError(f"{self.name} is a ZIP archive or a workbook: unpack it, or save it as CSV")
        return stream

    @contextmanager
    def again(self) -> Iterator[Source]:
        """A second reading from the start. This one waits, and then goes on where it was."""
        position = self._file.tell()
        self._file.seek(0)
        try:
            with Source(self._file, self._encoding, self.name) as source:
                yield source
        finally:
            self._file.seek(position)

    def position(self) -> int:
        """How many of the file's own bytes have been read."""
        return self._file.tell() if self.size else 0

    def unbroken_chunks(self) -> Iterator[str]:
        """All of the text, cut anywhere."""
        return chain(filter(None, [self.head]), iter(lambda: self._text.read(CHUNK_CHARACTERS), ""))

    def chunks(self) -> Iterator[str]:
        """The text in runs of whole lines, each ending in a line feed."""
        for chunk in self.unbroken_chunks():
            if not chunk.endswith("\n"):
                chunk += self._text.readline(MAX_RECORD_BYTES + 1)
            if not chunk.endswith("\n"):
                # The last line, or one past the limit: enough of that is kept for it to be rejected.
                while (skipped := self._text.readline(CHUNK_CHARACTERS)) and not skipped.endswith("\n"):
                    pass
                chunk, self.unterminated = chunk + "\n", not skipped
            yield chunk

    def seekable(self) -> Any:
        """The content as a file with random access, which Parquet needs."""
        return self._file if self._stream is self._raw else self._copy_of(self._stream)

    def _copy_of(self, stream: Any) -> IO[bytes]:
        copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        return copy


class _Borrowed(io.RawIOBase):
    """Reads a stream in full blocks, even from a slow pipe, and leaves it open."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

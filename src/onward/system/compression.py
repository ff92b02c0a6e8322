"""Zstandard files. Imported only where one is met."""

import io
import shutil
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from onward.model.errors import ErrorKind, OnwardError
from onward.system.files import replacing


class _Decompressing(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file = path.open("rb")
        self._reader = zstandard.ZstdDecompressor().stream_reader(
            self._file, read_across_frames=True
        )

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._reader.readinto(buffer)
        except zstandard.ZstdError as error:
            message = f"{self._path} cannot be decompressed: {error}."
            raise OnwardError(
                ErrorKind.BAD_TRANSCRIPT, message, "Get another copy of it."
            ) from error

    def close(self) -> None:
        self._file.close()
        super().close()


def open_compressed(path: Path, offset: int = 0) -> BinaryIO:
    file = io.BufferedReader(_Decompressing(path), 1 << 18)
    while offset and (skipped := file.read(min(offset, 1 << 18))):
        offset -= len(skipped)
    return file


def compress(source: Path, copy: Path) -> None:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True, threads=2)
    with source.open("rb") as original, replacing(copy, 0o600) as file:
        compressor.copy_stream(original, file)


def decompress(copy: Path, target: Path) -> None:
    with open_compressed(copy) as packed, replacing(target, 0o600) as file:
        shutil.copyfileobj(packed, file)


def starts_with(copy: Path, start: Path) -> bool:
    with open_compressed(copy) as packed, start.open("rb") as file:
        return all(
            packed.read(len(piece)) == piece for piece in iter(lambda: file.read(1 << 20), b"")
        )

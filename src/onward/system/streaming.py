"""Making a long series of values on another core, while this process uses the earlier ones."""

import gc
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, TypeVar

import msgspec

from onward.system.forks import end_fork, fork_to, usable_cores

Value = TypeVar("Value")


class StreamBrokenError(Exception):
    """The other process could not start or finish, or its values cannot be used. Make them here."""


@contextmanager
def streamed(values: Iterable[Value], kind: object) -> Iterator[Iterator[Value]]:
    """Iterate over `values` in a forked process from now on, and yield an iterator of copies.

    `kind` is their type. They wait in a temporary file, as a pipe would stop their maker
    whenever this process is busy. The pipe carries only their sizes, and then 0.
    """
    if usable_cores() < 2:
        raise StreamBrokenError
    with ExitStack() as stack:
        try:
            file = stack.enter_context(tempfile.TemporaryFile())
            reading, writing = os.pipe()
            sizes = stack.enter_context(os.fdopen(reading, "rb"))
            with os.fdopen(writing, "wb", buffering=0) as announcing:

                def make_values() -> None:
                    sizes.close()  # so that writing fails once the parent has gone
                    _write(values, file, announcing)

                pid = fork_to(make_values)
        except OSError as error:
            raise StreamBrokenError from error
        stack.callback(end_fork, pid)
        yield _read(file, sizes, kind)


def _write(values: Iterable[object], file: IO[bytes], sizes: IO[bytes]) -> None:
    gc.disable()  # a collection would copy the memory that is shared with the parent
    encoder, buffer = msgspec.msgpack.Encoder(), bytearray()
    for value in values:
        encoder.encode_into(value, buffer)
        file.write(buffer)
        file.flush()
        sizes.write(len(buffer).to_bytes(8))
    sizes.write(bytes(8))


def _read(file: IO[bytes], sizes: IO[bytes], kind: object) -> Iterator[Any]:
    decoder, offset = msgspec.msgpack.Decoder(kind), 0
    while announced := sizes.read(8):
        if not (size := int.from_bytes(announced)):
            return
        try:
            value = decoder.decode(os.pread(file.fileno(), size, offset))
        except msgspec.DecodeError as error:
            raise StreamBrokenError from error
        offset += size
        yield value
    raise StreamBrokenError

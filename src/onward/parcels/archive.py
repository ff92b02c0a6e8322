"""A parcel's file: a zip with an envelope and a payload, which is tar, then zstd, then age."""

import gzip
import hashlib
import io
import shutil
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar, cast

import msgspec
import pyrage
import zstandard
from msgspec import Struct
from msgspec.structs import replace

from onward.model.errors import ErrorKind, OnwardError
from onward.model.parcel import FORMAT, BadParcelError, Envelope, Manifest, Member, too_large
from onward.model.remedies import Placeholder, Remedy
from onward.model.text import one_line, some
from onward.parcels.keys import PublicKey
from onward.parcels.signatures import MAX_SIGNATURE_BYTES, PARCEL_NAMESPACE, SigningKey, signer_of
from onward.system.files import BUFFER, digest, total_size
from onward.system.gauges import Gauge, Meter, MeteredFile

MAX_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 4_000_000_000
MAX_MEMBERS = 20_000
MAX_MANIFEST_BYTES = 20_000_000
MAX_ENVELOPE_BYTES = 100_000
# Beyond the first bytes, a payload may not grow more than this. Real ones grow 5 to 100 times.
FREE_BYTES, MAX_GROWTH = 200_000_000, 1000

_ENVELOPE, _MANIFEST = "envelope.json", "manifest.json"
_SIGNATURE = f"{_ENVELOPE}.sig"
_READ_AHEAD = 1 << 17
_HEADER_BYTES = 100_000 + _READ_AHEAD  # for a member's header and padding
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zstandard.ZstdError,
    zlib.error,
    gzip.BadGzipFile,
    EOFError,
    OverflowError,
)

Described = TypeVar("Described", bound=Struct)


class _Versioned(Struct):
    format: int


class Addressed(NamedTuple):
    to: str | None
    keys: Sequence[PublicKey]  # none: it is not encrypted
    locked_key: str | None = None


def enclose(
    manifest: Manifest, members: Mapping[str, Path], address: Addressed, scratch: Path, gauge: Gauge
) -> tuple[Envelope, Path]:
    """Write and encrypt a payload, and return it with its envelope."""
    write_payload(manifest, members, payload := scratch / "payload.tar", gauge)
    if address.keys:
        payload = encrypt(payload, address.keys)
    envelope = Envelope(
        format=FORMAT,
        id=manifest.id,
        task=manifest.task,
        sender=manifest.sender,
        to=address.to,
        recipients=tuple(key.fingerprint for key in address.keys),
        encrypted=bool(address.keys),
        sha256=digest(payload),
        bytes=payload.stat().st_size,
        locked_key=address.locked_key,
    )
    return envelope, payload


def write_payload(
    manifest: Manifest, members: Mapping[str, Path], payload: Path, gauge: Gauge
) -> None:
    listed = {name: Member(path.stat().st_size, digest(path)) for name, path in members.items()}
    manifest = replace(manifest, members=listed)
    text = msgspec.json.encode(manifest)
    meter = Meter(gauge, "Compressing", total_size(members.values()))
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True, threads=2)
    with (
        compressor.stream_writer(payload.open("wb")) as packed,
        tarfile.TarFile(fileobj=packed, mode="w", copybufsize=BUFFER) as tar,
    ):
        tar.addfile(header_for(_MANIFEST, len(text)), io.BytesIO(text))
        for name, path in members.items():
            with path.open("rb") as file:
                tar.addfile(header_for(name, listed[name].size), MeteredFile(file, meter))
    # Apply the receiver's limits now, since it is better to refuse the parcel here.
    _require_within_limits(decode(text, Manifest, "manifest"), len(text), payload)


def encrypt(payload: Path, keys: Sequence[PublicKey]) -> Path:
    sealed = payload.with_suffix(".age")
    with payload.open("rb", BUFFER) as plain, sealed.open("wb", BUFFER) as file:
        pyrage.encrypt_io(plain, file, [key.recipient() for key in keys])
    return sealed


def sign_envelope(envelope: Envelope, key: SigningKey) -> str:
    """Return the envelope's signature. It covers the payload too, whose digest the envelope has."""
    return key.sign(_envelope_text(envelope), PARCEL_NAMESPACE)


def write_parcel(
    envelope: Envelope, payload: Path, parcel: Path, signature: str | None = None
) -> None:
    with parcel.open("w+b", BUFFER) as file, zipfile.ZipFile(file, "w") as archive:
        header = zipfile.ZipInfo(_ENVELOPE, time.localtime()[:6])
        archive.writestr(header, _envelope_text(envelope))
        stored = zipfile.ZipInfo.from_file(payload, _payload_name(envelope))
        with payload.open("rb") as source, archive.open(stored, "w") as target:
            shutil.copyfileobj(source, target, BUFFER)
        if signature:
            archive.writestr(zipfile.ZipInfo(_SIGNATURE, header.date_time), signature)


def read_envelope(parcel: Path) -> Envelope:
    return decode_versioned(_read_envelope_text(parcel), Envelope, "envelope")


def read_signed(parcel: Path) -> tuple[Envelope, str | None]:
    """Return the envelope, and the fingerprint of the key that signed it, if one did.

    Refuse a signature that does not fit. `unpack` then holds the payload to this envelope.
    """
    text = _read_envelope_text(parcel)
    envelope = decode_versioned(text, Envelope, "envelope")
    with refusing_damage(), zipfile.ZipFile(parcel) as archive:
        if _SIGNATURE not in archive.namelist():
            return envelope, None
    with _opened(parcel, _SIGNATURE) as file:
        signature = file.read(MAX_SIGNATURE_BYTES).decode(errors="replace")
    return envelope, signer_of(text, signature, PARCEL_NAMESPACE)


def _envelope_text(envelope: Envelope) -> bytes:
    return msgspec.json.format(msgspec.json.encode(envelope))


def _read_envelope_text(parcel: Path) -> bytes:
    if not parcel.is_file():
        raise BadParcelError(f"{parcel} is not a file")
    if parcel.stat().st_size > MAX_BYTES + MAX_ENVELOPE_BYTES:
        raise too_large(f"it has more than {MAX_BYTES:,} bytes")
    with _opened(parcel, _ENVELOPE) as file:
        text = file.read(MAX_ENVELOPE_BYTES + 1)
    if len(text) > MAX_ENVELOPE_BYTES:
        raise BadParcelError(f"its envelope has more than {MAX_ENVELOPE_BYTES:,} bytes")
    return text


def decode_versioned(text: bytes, kind: type[Described], what: str) -> Described:
    if (version := decode(text, _Versioned, what).format) > FORMAT:
        message = f"The parcel has format {version}, and this Onward reads up to {FORMAT}."
        raise OnwardError(ErrorKind.PARCEL_NEWER, message, "Upgrade Onward. Nothing was changed.")
    return decode(text, kind, what)


def unpack(
    parcel: Path, envelope: Envelope, identities: Iterable[Any], scratch: Path, gauge: Gauge
) -> tuple[Manifest, dict[str, Path]]:
    """Decrypt and unpack a parcel.

    Return its manifest, and a file for each member. Members are copied to names of our own, and
    never extracted by theirs.
    """
    payload = scratch / "payload"
    if envelope.bytes > parcel.stat().st_size * 2:
        raise BadParcelError("its payload is larger than the file could hold")
    with _opened(parcel, _payload_name(envelope)) as stored:
        listed = Member(envelope.bytes, envelope.sha256)
        meter = Meter(gauge, "Reading", envelope.bytes)
        _copy(MeteredFile(stored, meter), payload, listed, "its payload")
    if envelope.encrypted:
        payload = _decrypt(payload, envelope, identities)
    with refusing_damage(), payload.open("rb") as file:
        stream = _LimitedStream(zstandard.ZstdDecompressor().stream_reader(file))
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_READ_AHEAD) as tar:  # type: ignore[call-overload]
            manifest = _read_manifest(tar, stream, payload)
            if (manifest.id, manifest.task) != (envelope.id, envelope.task):
                raise BadParcelError("its envelope is that of another parcel")
            return manifest, _read_members(tar, stream, manifest, scratch, gauge)


@contextmanager
def gzipped_tar(file: Path) -> Iterator[Iterator[tuple[str, IO[bytes]]]]:
    """Yield the files of a gzipped tar, which has no manifest, within a parcel's limits."""
    packed = file.stat().st_size
    if packed > MAX_BYTES:
        raise too_large(f"it has more than {MAX_BYTES:,} bytes")
    room = min(MAX_UNPACKED_BYTES, FREE_BYTES + packed * 100, shutil.disk_usage(file).free)

    def files(tar: tarfile.TarFile, stream: _LimitedStream) -> Iterator[tuple[str, IO[bytes]]]:
        size = 0
        for number, header in enumerate(iter(tar.next, None)):
            if (size := size + header.size) > room or number >= MAX_MEMBERS:
                raise too_large(f"it holds more than {room:,} bytes or {MAX_MEMBERS:,} members")
            stream.allowed = _HEADER_BYTES
            if not header.isdir():
                yield header.name, _content(tar, stream, header)

    with refusing_damage(), gzip.open(file) as unpacked:
        stream = _LimitedStream(cast(IO[bytes], unpacked))
        with tarfile.open(fileobj=stream, mode="r|") as tar:  # type: ignore[call-overload]
            yield files(tar, stream)
        stream.allowed = _HEADER_BYTES
        while stream.read(BUFFER):  # read on to gzip's checksum
            pass


class _LimitedStream:
    """A stream that gives only as many bytes as have been allowed.

    Without it, tarfile would read a header of any size into memory.
    """

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.allowed = stream, _HEADER_BYTES

    def read(self, size: int) -> bytes:
        data = self._stream.read(size)
        self.allowed -= len(data)
        if self.allowed < 0:
            raise BadParcelError("its payload holds more than its manifest lists")
        return data


def _read_manifest(tar: tarfile.TarFile, stream: _LimitedStream, payload: Path) -> Manifest:
    header = tar.next()
    if header is None or header.name != _MANIFEST or not 0 < header.size <= MAX_MANIFEST_BYTES:
        raise BadParcelError(f"it starts with no manifest of up to {MAX_MANIFEST_BYTES:,} bytes")
    manifest = decode(_content(tar, stream, header).read(), Manifest, "manifest")
    _require_within_limits(manifest, header.size, payload)
    if sum(each.size for each in manifest.members.values()) > shutil.disk_usage(payload).free:
        raise OnwardError(
            ErrorKind.DISK_FULL, "The parcel does not fit on the disk.", "Free some space."
        )
    return manifest


def _read_members(
    tar: tarfile.TarFile, stream: _LimitedStream, manifest: Manifest, scratch: Path, gauge: Gauge
) -> dict[str, Path]:
    meter = Meter(gauge, "Unpacking", sum(each.size for each in manifest.members.values()))
    files: dict[str, Path] = {}
    while header := tar.next():
        listed, name = manifest.members.get(header.name), repr(one_line(header.name))
        if listed is None or header.name in files or header.size != listed.size:
            raise BadParcelError(f"the member {name} is not as its manifest lists it")
        files[header.name] = scratch / f"member-{len(files)}"
        content = MeteredFile(_content(tar, stream, header), meter)
        _copy(content, files[header.name], listed, f"the member {name}")
    if missing := manifest.members.keys() - files.keys():
        raise BadParcelError(f"it lacks {one_line(some(sorted(missing)), 300)}")
    return files


def _content(tar: tarfile.TarFile, stream: _LimitedStream, header: tarfile.TarInfo) -> IO[bytes]:
    file = tar.extractfile(header) if header.isreg() and not header.issparse() else None
    if file is None:
        raise BadParcelError(f"the member {one_line(header.name)!r} is not a plain file")
    stream.allowed = header.size + _HEADER_BYTES
    return file


def _copy(source: MeteredFile, target: Path, listed: Member, what: str) -> None:
    seen = hashlib.sha256()
    with target.open("wb") as file, ThreadPoolExecutor(1) as writer:

        def store(piece: bytes) -> None:
            file.write(piece)
            seen.update(piece)

        size, piece = 0, source.read(BUFFER)
        while piece and size <= listed.size:
            size, storing = size + len(piece), writer.submit(store, piece)
            piece = source.read(BUFFER)  # it is decompressed while the last piece is stored
            storing.result()
    if Member(size, seen.hexdigest()) != listed:
        raise BadParcelError(f"{what} does not match its digest")


def _decrypt(payload: Path, envelope: Envelope, identities: Iterable[Any]) -> Path:
    plain = payload.with_suffix(".zst")
    for identity in identities:
        with suppress(pyrage.DecryptError), payload.open("rb") as sealed, plain.open("wb") as file:
            try:
                pyrage.decrypt_io(sealed, file, [identity])
            except OSError as error:  # which is how age reports damage past the header
                raise error if error.errno else BadParcelError("its payload is damaged") from error
            return plain
    raise OnwardError(
        ErrorKind.WRONG_KEY,
        f"None of your keys opens the parcel. It is for {one_line(envelope.to or 'these keys')}: "
        + one_line(some(list(envelope.recipients)), 400),
        "If you have no such key, give the sender your public key.",
        Remedy.retry("Name the private key", identity=Placeholder("FILE")),
    )


def _require_within_limits(manifest: Manifest, manifest_bytes: int, payload: Path) -> None:
    packed, unpacked = payload.stat().st_size, sum(each.size for each in manifest.members.values())
    for what, size, limit in (
        ("bytes", packed, MAX_BYTES),
        ("members", len(manifest.members), MAX_MEMBERS),
        ("bytes of manifest", manifest_bytes, MAX_MANIFEST_BYTES),
        ("bytes unpacked", unpacked, min(MAX_UNPACKED_BYTES, FREE_BYTES + packed * MAX_GROWTH)),
    ):
        if size > limit:
            raise too_large(f"it has {size:,} {what}, and may have {limit:,}")


@contextmanager
def _opened(parcel: Path, name: str) -> Iterator[IO[bytes]]:
    with refusing_damage(), zipfile.ZipFile(parcel) as archive:
        if name not in archive.namelist():
            raise BadParcelError(f"it has no {name}")
        entry = archive.getinfo(name)
        if (
            entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            or entry.flag_bits & 1
        ):
            raise BadParcelError(f"its {name} is not stored plainly")
        if not 0 <= entry.header_offset < parcel.stat().st_size:
            raise zipfile.BadZipFile(f"{name} lies outside it")
        with archive.open(entry) as file:
            yield file


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, ValueError, NotImplementedError, RecursionError) as error:
        raise BadParcelError(
            f"it is cut short, damaged or not a parcel ({one_line(str(error))})"
        ) from error


def decode(text: bytes, kind: type[Described], what: str) -> Described:
    try:
        return msgspec.json.decode(text, type=kind)
    except (ValueError, RecursionError) as error:
        where = str(error).rpartition(" - at ")[2] if "regex" in str(error) else ""
        cause = f"{where} has a value that is not allowed" if where else one_line(str(error), 200)
        raise BadParcelError(f"its {what} is unusable: {cause}") from error


def _payload_name(envelope: Envelope) -> str:
    return "payload.tar.zst.age" if envelope.encrypted else "payload.tar.zst"


def header_for(name: str, size: int) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.size, header.mode = size, 0o600
    return header

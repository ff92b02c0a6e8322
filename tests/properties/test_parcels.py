"""A parcel's envelope and manifest, and the archive around them."""

import hashlib
import io
import tarfile
import zipfile

import msgspec
import pytest
import zstandard
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec.structs import replace

from onward.model.errors import OnwardError
from onward.model.parcel import FORMAT, Envelope, Manifest
from onward.parcels import archive
from onward.system.gauges import unwatched
from tests.properties.damage import JSON_VALUES, dumps, mutations, seeded, torn

NOTES, COMMIT = b"Some notes.\n", "c" * 40
SESSION = {"agent": "codex", "id": "-".join("0" * n for n in (8, 4, 4, 4, 12)), "role": "test"}
MANIFEST = {
    "id": "0" * 16,
    "task": "t",
    "lineage": "0" * 12,
    "sender": "ada",
    "description": "Mend.",
    "agent": "claude",
    "role": "implement",
    "checks": ["pytest"],
    "question": None,
    "charter_request": "",
    "decisions": ["a"],
    "constraints": [],
    "redactions": 0,
    "requests": [{"text": "Mend it.", "delivered": True}],
    "places": dict.fromkeys(("checkout", "main", "home", "handoff_dir"), "/a")
    | {"agent_homes": {"codex": "/a"}},
    "code": {
        "snapshot": dict.fromkeys(("head", "staged", "files"), COMMIT),
        "branch": "b",
        "base": "main",
        "subfolder": "a/b",
        "needs": [COMMIT],
    },
    "sessions": [SESSION | {"folder": "/a", "transcript": "/a/s", "files": ["s.jsonl"]}],
    "handoffs": ["HANDOFF.md"],
    "members": {"notes": {"size": len(NOTES), "sha256": hashlib.sha256(NOTES).hexdigest()}},
    "issue": {"repository": "a/b", "number": 1},
}
ENVELOPE = {"format": FORMAT, "id": "0" * 16, "task": "t", "sender": "ada", "to": None}
ENVELOPE |= {"recipients": ["key"], "encrypted": False}
NAMES = st.text(st.characters(codec="utf-8", min_codepoint=1), max_size=120).map("a/{}x".format)
PAX_FIELDS = ("size", "path", "mtime", "hdrcharset", "GNU.sparse.map", "GNU.sparse.size")
PAX_FIELDS += ("GNU.sparse.major", "GNU.sparse.minor", "GNU.sparse.realsize")
PAX_VALUES = ("", "0", "1", "-1", "-1024", "9" * 30, "nan", "1,2", "BINARY", "\udcff", "notes")


def tar_of(manifest, pax_headers=None):
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as tar:
        for name, data in {"manifest.json": dumps(manifest).encode(), "notes": NOTES}.items():
            header = archive.header_for(name, len(data))
            header.pax_headers = (pax_headers or {}).get(name, {})
            tar.addfile(header, io.BytesIO(data))
    return plain.getvalue()[: tar.offset]  # without the padding, where damage would be wasted


def envelope_for(payload):
    return ENVELOPE | {"sha256": hashlib.sha256(payload).hexdigest(), "bytes": len(payload)}


def zip_of(payload, envelope=None):
    """With a true digest, as whoever forges a payload can write one."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as parcel:
        parcel.writestr(zipfile.ZipInfo("envelope.json"), dumps(envelope or envelope_for(payload)))
        parcel.writestr(zipfile.ZipInfo("payload.tar.zst"), payload)
    return file.getvalue()


def parcel_of(tar):
    return zip_of(zstandard.compress(tar))


def opened(folder, data):
    (parcel := folder / "parcel.zip").write_bytes(data)
    manifest, files = archive.unpack(parcel, archive.read_envelope(parcel), [], folder, unwatched)
    return manifest, {name: path.read_bytes() for name, path in files.items()}


def opened_or_refused(folder, data):
    try:
        return opened(folder, data)
    except OnwardError as error:
        problem = error.problem
    assert problem.kind in ("bad_parcel", "parcel_newer", "parcel_too_large")
    msgspec.json.encode(problem)
    return None


PAYLOAD = zstandard.compress(tar_of(MANIFEST))
WHOLE = msgspec.convert(MANIFEST, Manifest), {"notes": NOTES}


@seeded(25)
@given(
    members=st.dictionaries(NAMES, st.binary(), max_size=3),
    words=st.text(max_size=50),
)
def test_what_is_packed_is_unpacked(tmp_path, members, words):
    manifest = replace(WHOLE[0], description=words, decisions=(words,), question=words)
    files = {name: tmp_path / f"source-{number}" for number, name in enumerate(members)}
    for name, path in files.items():
        path.write_bytes(members[name])
    archive.write_payload(manifest, files, payload := tmp_path / "packed", unwatched)
    envelope = msgspec.convert(envelope_for(payload.read_bytes()) | {"to": words}, Envelope)
    archive.write_parcel(envelope, payload, parcel := tmp_path / "sent.zip")

    arrived, contents = opened(tmp_path, parcel.read_bytes())

    assert archive.read_envelope(parcel) == envelope
    assert (replace(arrived, members=manifest.members), contents) == (manifest, members)


@seeded(20)
@given(unknown=JSON_VALUES, keys=st.permutations(list(MANIFEST)))
def test_unknown_fields_and_their_order_make_no_difference(tmp_path, unknown, keys):
    payload = zstandard.compress(tar_of({"new": unknown} | {key: MANIFEST[key] for key in keys}))

    assert opened(tmp_path, zip_of(payload, {"new": unknown} | envelope_for(payload))) == WHOLE


@seeded(20)
@given(
    fields=st.dictionaries(st.sampled_from(list(ENVELOPE)), JSON_VALUES),
    later=st.integers(FORMAT + 1, 2**31),
)
def test_a_later_format_is_named_as_that_whatever_else_it_holds(tmp_path, fields, later):
    with pytest.raises(OnwardError, match=f"has format {later}, "):
        opened(tmp_path, zip_of(PAYLOAD, fields | {"format": later}))


@seeded(150)
@given(manifest=mutations(MANIFEST, most=2))
def test_a_manifest_with_odd_values_is_refused_or_names_no_path_outside(tmp_path, manifest):
    if result := opened_or_refused(tmp_path, parcel_of(tar_of(manifest))):
        read, contents = result
        names = [read.task, read.code.subfolder or "a", *read.handoffs]
        names += (name for session in read.sessions for name in (session.id, *session.files))
        assert all(name and ".." not in name and "\0" not in name for name in names)
        assert contents == WHOLE[1]
        assert msgspec.json.decode(msgspec.json.encode(read), type=Manifest) == read


@seeded(120)
@given(
    data=torn(zip_of(PAYLOAD))
    | mutations(envelope_for(PAYLOAD)).map(lambda envelope: zip_of(PAYLOAD, envelope))
)
@example(data=zip_of(PAYLOAD)[1:])  # its first entry now lies before its start
def test_a_damaged_file_or_envelope_is_refused_or_gives_just_what_was_sent(tmp_path, data):
    assert opened_or_refused(tmp_path, data) in (None, WHOLE)


@seeded(150)
@given(
    data=torn(PAYLOAD).map(zip_of)
    | torn(tar_of(MANIFEST)).map(parcel_of)
    | st.dictionaries(
        st.sampled_from(["manifest.json", "notes"]),
        st.dictionaries(st.sampled_from(PAX_FIELDS), st.sampled_from(PAX_VALUES), max_size=3),
    ).map(lambda headers: parcel_of(tar_of(MANIFEST, headers)))
)
def test_a_forged_payload_is_refused_or_has_the_members_that_it_lists(tmp_path, data):
    if result := opened_or_refused(tmp_path, data):
        assert list(result[1].values()) == [NOTES]

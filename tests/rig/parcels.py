"""Opening a parcel that was sent in clear, and forging one from it."""

import hashlib
import io
import json
import tarfile
import zipfile

import zstandard

PAYLOAD = "payload.tar.zst"


class Forgery:
    def __init__(self, path):
        with zipfile.ZipFile(path) as archive:
            self.envelope = json.loads(archive.read("envelope.json"))
            packed = zstandard.ZstdDecompressor().stream_reader(archive.open(PAYLOAD))
            with tarfile.open(fileobj=packed, mode="r|") as tar:
                self.members = {each.name: tar.extractfile(each).read() for each in tar}
        self.manifest = json.loads(self.members.pop("manifest.json"))
        self.extra = []  # tar headers that the manifest does not list

    @property
    def everything(self):
        return b"".join((json.dumps(self.manifest).encode(), *self.members.values()))

    def put(self, name, data):
        self.members[name] = data
        digest = hashlib.sha256(data).hexdigest()
        self.manifest["members"][name] = {"size": len(data), "sha256": digest}

    def payload(self):
        plain = io.BytesIO()
        with tarfile.open(fileobj=plain, mode="w") as tar:
            members = {"manifest.json": json.dumps(self.manifest).encode(), **self.members}
            for name, data in members.items():
                header = tarfile.TarInfo(name)
                header.size = len(data)
                tar.addfile(header, io.BytesIO(data))
            for header in self.extra:
                tar.addfile(header)
        return zstandard.compress(plain.getvalue())

    def write(self, path, payload=None):
        payload = payload or self.payload()
        sealed = {"sha256": hashlib.sha256(payload).hexdigest(), "bytes": len(payload)}
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("envelope.json", json.dumps(self.envelope | sealed))
            archive.writestr(PAYLOAD, payload)
        return path

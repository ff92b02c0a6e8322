"""Giteas as they are really hosted, and people who reach them with no proxy of ours between."""

import shlex
import shutil
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives import serialization as keys
from cryptography.hazmat.primitives.asymmetric import ec

from tests.rig.gitea import Gitea, Project, free_port
from tests.rig.team import write_ssh_key

SSH = shutil.which("ssh")
_SSH_CONFIG = """\
Host work
  HostName 127.0.0.1
  Port {port}
  User git
Host *
  IdentityFile {folder}/id_ed25519
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known_hosts
  GlobalKnownHostsFile /dev/null
"""


class Authority:
    """A private certificate authority."""

    def __init__(self, name="Our own CA"):
        self._name, self._key = name, ec.generate_private_key(ec.SECP256R1())
        signs = x509.KeyUsage(*[False] * 5, True, True, False, False)  # certificates and CRLs
        self.pem = self._sign(name, self._key, x509.BasicConstraints(True, None), signs)

    def certify(self, address):
        """Returns a server's certificate and its key, as one PEM text."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))])
        secret = key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.PKCS8, keys.NoEncryption())
        return self._sign("Server", key, names) + secret.decode()

    def _sign(self, name, key, *extensions):
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={it}") for it in (name, self._name))
        now, day = datetime.now(UTC), timedelta(days=1)
        draft = x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            draft = draft.add_extension(extension, critical=True)
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ):
            draft = draft.add_extension(extension, critical=False)
        return draft.sign(self._key, hashes.SHA256()).public_bytes(keys.Encoding.PEM).decode()


class HttpsGitea(Gitea):
    """Its certificate is from a private authority, which each person has told only git about."""

    def _host(self, port):
        self.authority = Authority()
        self.url = f"https://127.0.0.1:{port}"
        self._verify = ssl.create_default_context(cadata=self.authority.pem)
        (pem := self._folder / "server.pem").write_text(self.authority.certify("127.0.0.1"))
        return {"ROOT_URL": self.url, "PROTOCOL": "https", "CERT_FILE": pem, "KEY_FILE": pem}

    def introduce(self, machine):
        machine.write({"our-ca.pem": self.authority.pem}, machine.home)
        setting = f"http.{self.url}.sslCAInfo"
        machine.git("config", "--global", setting, "~/our-ca.pem", cwd=machine.root)


class SubPathGitea(Gitea):
    """It is under a path, which only the remote's address tells."""

    def _host(self, port):
        self.url = f"http://127.0.0.1:{port}/tools/gitea"
        return {"ROOT_URL": self.url, "USE_SUB_URL_PATH": "true"}


class SshGitea(SubPathGitea):
    """Git reaches it only by SSH, under an alias. Each person has logged in with tea."""

    def _host(self, port):
        self._ssh_port = free_port(other_than=port)
        self._host_key = write_ssh_key(self._folder / "host_key")
        return super()._host(port) | {
            "DISABLE_SSH": "false",
            "START_SSH_SERVER": "true",
            "BUILTIN_SSH_SERVER_USER": "git",
            "SSH_LISTEN_HOST": "127.0.0.1",
            "SSH_PORT": self._ssh_port,
            "SSH_SERVER_HOST_KEYS": self._folder / "host_key",
        }

    def remote(self, repository):
        return f"work:{repository}.git"

    def introduce(self, machine):
        folder, token = machine.home / ".ssh", machine.env.pop("GITEA_TOKEN")
        files = {
            ".ssh/config": _SSH_CONFIG.format(port=self._ssh_port, folder=folder),
            ".ssh/known_hosts": f"[127.0.0.1]:{self._ssh_port} {self._host_key}\n",
            ".config/tea/config.yml": (
                f"logins:\n- url: {self.url}\n  token: {token}\n  ssh_host: 127.0.0.1\n"
            ),
        }
        machine.write(files, machine.home)
        (folder / "id_ed25519").chmod(0o600)
        # ssh ignores HOME, and would read the real user's files.
        command = shlex.join([SSH, "-F", str(folder / "config")])
        machine.program("ssh", f'#!/bin/sh\nexec {command} "$@"\n')
        machine.git("config", "--global", "--unset", "credential.helper", cwd=machine.root)


class DirectProject(Project):
    """A repository whose people have no setting of Onward's, and go straight to its Gitea."""

    def _signed_in(self, machine, name):
        super()._signed_in(machine, name).configure("")
        self.gitea.introduce(machine)
        return machine

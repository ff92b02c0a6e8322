"""Which certificate authorities are trusted for a site: the system's, and those that git has."""

import ssl
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import httpx2

from onward.model.errors import ErrorKind, OnwardError
from onward.model.remedies import Remedy
from onward.system.git import ask

# For each argument of `load_verify_locations`: git's variable, and the setting that it overrides.
_NAMES_IN_GIT = {
    "cafile": ("GIT_SSL_CAINFO", "http.sslCAInfo"),
    "capath": ("GIT_SSL_CAPATH", "http.sslCAPath"),
}
ADVICE = (
    "If it is from a private authority, tell git where that authority's certificate is. "
    "If it has expired or is for another name, tell the site's administrator."
)


def trust_for(site: str, root: Path, env: Mapping[str, str]) -> ssl.SSLContext | bool:
    """Return how to verify the site's certificate, as httpx's `verify` takes it.

    Git's `http.sslVerify = false` is not followed, as anyone on the way could then get the token.
    """
    if not site.startswith("https"):
        return True
    context = _system_trust(env)
    for argument, (variable, setting) in _NAMES_IN_GIT.items():
        query = ("config", "--type=path", "--get-urlmatch", setting, f"{site}/")
        if place := env.get(variable) or ask(root, *query):
            _add_authorities(context, **{argument: root / place})
    return context


def rejection_in(error: BaseException | None) -> str | None:
    """Return why a certificate was rejected, if that is what caused the error."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return str(getattr(error, "verify_message", error)).rstrip(".") if error else None


def trusting(site: str) -> Remedy:
    """Return the command that makes git, and so Onward, trust an authority for the site."""
    setting = f"http.{site}.sslCAInfo"
    return Remedy.outside("Trust its authority", "git", "config", "--global", setting, "FILE")


def _system_trust(env: Mapping[str, str]) -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        message = f"SSL_CERT_FILE names {env.get('SSL_CERT_FILE')}, which has no certificates."
        advice = "Set it to a file of certificates in PEM format, or unset it."
        raise OnwardError(ErrorKind.BAD_SETTINGS, message, advice) from error


def _add_authorities(
    context: ssl.SSLContext, cafile: Path | None = None, capath: Path | None = None
) -> None:
    """Trust these too, on git's terms: an intermediate will do, and so will an older format."""
    # A setting that is out of date must not stop a site that the system trusts.
    with suppress(OSError):
        context.load_verify_locations(cafile, capath)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT

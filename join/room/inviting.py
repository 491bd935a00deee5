"""Making invites, and the curl commands for a token's holder."""

import base64
import hashlib
import shlex

from tailroom import names
from tailroom.control import client as control
from tailroom.control.requests import Invitation, Invite
from tailroom.platform import environment
from tailroom.state.permissions import Permissions


def invite_each(chat: str, wanted: list[Invite]) -> list[Invitation]:
    """Checks every name first, since a new token ends the name's old one."""
    permissions = Permissions(chat)
    assert permissions.record
    by_name: dict[str, Invite] = {}
    for request in wanted:
        environment.refuse_gate(environment.ALLOW_GATE)
        permissions.check_invitable(request.name)
        by_name.setdefault(names.fold(request.name), request)
    return [control.ask(request, permissions.record) for request in by_name.values()]


def curl_commands(made: Invitation) -> tuple[str, str]:
    """One that posts, and one that waits for what is said after the invite."""
    base, words = made.url, ["curl", "-sS", "--fail-with-body"]
    if base and base.startswith("unix:"):
        words += ["--unix-socket", base.removeprefix("unix:")]
        base = "http://localhost"
    if made.certificate:
        # -k drops the check of the issuer and the name. curl still enforces the pin.
        words += ["-k", "--pinnedpubkey", _key_pin(made.certificate)]
    words += ["-H", f"Authorization: Bearer {made.token}"]
    url = f"{base}/v1/rooms/{made.uid}/messages"
    return (
        shlex.join([*words, url, "-d", '{"text": "your message"}']),
        shlex.join([*words, f"{url}?after={made.head}&wait=540"]),
    )


def _key_pin(certificate: str) -> str:
    """curl pins the public key, where an invite pins the whole certificate."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = x509.load_pem_x509_certificate(certificate.encode()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    return f"sha256//{base64.b64encode(digest.digest()).decode()}"

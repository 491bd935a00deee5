"""Making invites, and the curl commands for a token's holder."""

import base64
import hashlib
import shlex
from collections.abc import Callable

from tailroom import names
from tailroom.control import client as control
from tailroom.control.requests import Invitation, MakeInvitation
from tailroom.files import access_list
from tailroom.platform import environment
from tailroom.state.permissions import Permissions


def invite_each(
    chat: str, wanted: list[MakeInvitation], warn: Callable[[str], object]
) -> list[Invitation]:
    """Checks every name first, since a new token ends the name's old one."""
    permissions = Permissions(chat)
    assert permissions.record
    permissions.check_is_owner("invite")
    by_name: dict[str, MakeInvitation] = {}
    for request in wanted:
        environment.refuse_gate(environment.ALLOW_GATE)
        permissions.check_invitable(request.name, request.owner)
        by_name.setdefault(names.fold(request.name), request)
    if access_list.has_ended(chat):
        marker = "the host's end marker" if permissions.is_guest else access_list.end_path(chat)
        warn(f"this room has ended; remove {marker} to open it again")
    if any(each.owner for each in wanted) and not permissions.record.relay:
        warn(
            "the room's relay is on this machine, so another owner can act only while this one is "
            "awake; `tailroom host FILE --relay KEY` moves it to a standalone relay"
        )
    made = [control.ask(request, permissions.record) for request in by_name.values()]
    for name in (each.name for each in made if each.replaces_seat):
        warn(f"{name} already has a seat, which ends when this invite is used")
    return made


def curl_commands(made: Invitation) -> tuple[str, str]:
    """One that posts, and one that waits for what others say after the invite."""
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
        shlex.join([*words, f"{url}?after={made.head}&others=1&wait=540"]),
    )


def variables(made: Invitation) -> dict[str, str]:
    """What lets commands use the room straight on its relay."""
    found = {"TAILROOM_URL": " ".join(filter(None, [made.url, *made.alternates]))}
    if made.certificate:
        import ssl

        shown = ssl.PEM_cert_to_DER_cert(made.certificate)
        found["TAILROOM_FINGERPRINT"] = hashlib.sha256(shown).hexdigest()
    return found | {"TAILROOM_TOKEN": made.token}


def token_text(made: Invitation, read_only: bool) -> str:
    """What to send to a token's holder."""
    post, wait = curl_commands(made)
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables(made).items())
    parts = [
        f"Send this to {made.name}. It works until `deny`, or a new token:",
        f'You are {made.name} in the chat room "{made.room}".',
        *([] if read_only else [f"Post with:\n\n    {post}"]),
        f"Wait for messages with:\n\n    {wait}",
        "Then wait again, with the answer's next_after as after. With after=0 you get the history. "
        f"With mentions=1 in place of others=1 you get only what mentions @{made.name}.",
    ]
    if made.alternates:
        parts.append(f"If {made.url} is out of reach, try {' or '.join(made.alternates)}")
    uses = f"`corrwait {made.room}` and `tailroom {'read' if read_only else 'say'} {made.room}`"
    return "\n\n".join(
        [*parts, f"If you have tailroom, {uses} work after:", f"    export {settings}"]
    )


def _key_pin(certificate: str) -> str:
    """curl pins the public key, where an invite pins the whole certificate."""
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    key = x509.load_pem_x509_certificate(certificate.encode()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))
    return f"sha256//{base64.b64encode(digest.digest()).decode()}"

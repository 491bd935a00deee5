"""The relay's own certificate. Clients pin its fingerprint, whatever its names and dates."""

import contextlib
import hashlib
import os
import ssl
from typing import Any

from tailroom.platform import trust
from tailroom.state import home, paths


def ensure(folder: str) -> str:
    """The path of a PEM file with the key and the certificate, made on first use."""
    path = paths.relay_identity(folder)
    if not os.path.exists(path):
        home.replace_file(path, _generate(), durable=True)
    return path


def server_context(certificate: str, key: str | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key, password="")
    return context


def public_part(path: str) -> str:
    """The first certificate in a PEM file."""
    with open(path, errors="replace") as file:
        pem = file.read()
    return pem[pem.index(ssl.PEM_HEADER) : pem.index(ssl.PEM_FOOTER)] + ssl.PEM_FOOTER


def fingerprint(path: str) -> str:
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(public_part(path))).hexdigest()


def trusted_names(server: ssl.SSLContext) -> list[str]:
    """The DNS names in the certificate, if this system trusts its issuer."""
    trusting = trust.system_context()
    trusting.check_hostname = False
    one_way, other_way = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = trusting.wrap_bio(one_way, other_way)
    ends = (client, server.wrap_bio(other_way, one_way, server_side=True))
    try:
        for end in ends * 3:
            with contextlib.suppress(ssl.SSLWantReadError):
                end.do_handshake()
    except ssl.SSLCertVerificationError:
        return []
    listed: Any = (client.getpeercert() or {}).get("subjectAltName", ())
    return [name for kind, name in listed if kind == "DNS"]


def _generate() -> bytes:
    import datetime
    import ipaddress

    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "tailroom relay")])
    now = datetime.datetime.now(datetime.UTC)
    local = [x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - datetime.timedelta(days=1))
        .not_valid_after(now + datetime.timedelta(days=36500))
        .add_extension(x509.SubjectAlternativeName(local), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret + certificate.public_bytes(pem)

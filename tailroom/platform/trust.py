"""Checking a server against the system's trust store."""

import ssl
import sys


def system_context() -> ssl.SSLContext:
    """As lenient as curl, and as Python before 3.13.

    The strict mode refuses a CA with no key usage extension, which `openssl req -x509` makes.
    """
    context: ssl.SSLContext
    if sys.platform == "darwin":
        import truststore

        # python.org's Python does not read the Keychain. SSL_CERT_FILE adds to that.
        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
    else:
        context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context

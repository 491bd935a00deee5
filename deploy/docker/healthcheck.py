"""Exits with 0 if the relay on a local port is healthy, whether it speaks TLS or --plain."""

import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection

address = f"127.0.0.1:{sys.argv[1]}"
any_certificate = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
any_certificate.check_hostname, any_certificate.verify_mode = False, ssl.CERT_NONE

for connection in (
    HTTPConnection(address, timeout=4),
    HTTPSConnection(address, timeout=4, context=any_certificate),
):
    try:
        connection.request("GET", "/healthz")
        sys.exit(connection.getresponse().status != 200)
    except (OSError, HTTPException) as error:
        failure = error
sys.exit(f"{address}: {failure}")

"""What the HTTP endpoints share: credentials, bodies, errors and streams."""

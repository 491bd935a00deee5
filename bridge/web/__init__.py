"""The web page on a loopback port, for this home's own rooms."""

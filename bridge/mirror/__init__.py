"""One file, mirrored: tailing, placing and healing. No sockets and no event loop."""

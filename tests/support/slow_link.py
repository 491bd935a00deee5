"""A delayed, throttled link on loopback, which counts its bytes and round trips."""

import contextlib
import queue
import threading
import time
from bisect import bisect

from tests.support.networks import Gate

# The bytes on their way at which the link takes no more, as a home router's long queue.
_QUEUE = 512 << 10
_PIECE = 4 << 10


class SlowLink(Gate):
    """All its connections share `rate` bytes a second each way. TCP's handshake is not delayed."""

    def __init__(self, rate, round_trip=0.0, target=None):
        self.rate, self._delay = rate, round_trip / 2
        # Of both directions.
        self.bytes = self.connections = 0
        self._lock = threading.Lock()
        # For each direction: when it is free, and the longest chain of pieces that it has ended,
        # each sent after the one before had arrived.
        self._free_at, self._chain = [0.0, 0.0], [0, 0]
        self._chains = [(0.0, 0)]
        super().__init__(target)

    def start_counting(self):
        self.bytes = self.connections = 0
        self._chain, self._chains = [0, 0], [(0.0, 0)]

    def round_trips_until_written(self, path):
        """Of the connections made since `start_counting`."""
        # A file's time lags the clock by some milliseconds.
        written = path.stat().st_mtime + self._delay / 2
        return self._chains[bisect(self._chains, (written,)) - 1][1] / 2

    def pieces(self, source, is_client):
        self.connections += is_client
        flying, ended, chains = queue.SimpleQueue(), self._chain, self._chains
        args = (source, is_client, flying, ended)
        threading.Thread(target=self._take, args=args, daemon=True).start()
        for due, chain, piece in iter(flying.get, None):
            time.sleep(max(0, due - time.monotonic()))
            with self._lock:
                self.bytes += len(piece)
                ended[is_client] = max(ended[is_client], chain)
                if chain > chains[-1][1]:
                    chains.append((time.time(), chain))
            yield piece

    def _take(self, source, way, flying, ended):
        with contextlib.suppress(OSError):
            for piece in iter(lambda: source.recv(_PIECE), b""):
                with self._lock:
                    now = time.monotonic()
                    self._free_at[way] = sent = (
                        max(self._free_at[way], now) + len(piece) / self.rate
                    )
                    flying.put((sent + self._delay, ended[not way] + 1, piece))
                if (wait := sent - now - _QUEUE / self.rate) > 0:
                    time.sleep(wait)
        flying.put(None)

"""A soak of three mirrors under kills, editor saves and partitions."""

import contextlib
import os
import socket
import threading
import time
from collections import Counter

from tests.support.homes import append, content, free_port, replace, said, until


class Cable:
    """A TCP forwarder on loopback, which can be cut."""

    def __init__(self, target_port):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.target_port, self.is_cut, self.open = target_port, False, []
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            near, _ = self.listener.accept()
            far = socket.socket()
            if self.is_cut or far.connect_ex(("127.0.0.1", self.target_port)):
                near.close(), far.close()
                continue
            self.open += [near, far]
            for ends in ((near, far), (far, near)):
                threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        source.close()

    def cut(self):
        self.is_cut, ends, self.open = True, self.open, []
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Soak:
    def __init__(self, bench, machines, lines):
        self.random, self.left = bench.random, lines
        self.written, self.count = Counter(), 0
        self.homes = {name: machines(name) for name in ("ann", "bob", "cy")}
        host, port = self.homes["ann"], free_port()
        self.cable = Cable(port)
        advertise = ["--advertise", f"https://127.0.0.1:{self.cable.port}"]
        self.files = {"ann": host.host("chat.md", "--listen", f"127.0.0.1:{port}", *advertise)}
        for name in ("bob", "cy"):
            self.files[name] = self.homes[name].join(host.invite("chat", name))

    def message(self, name, repeats=True):
        self.count += 1
        header = f"[10:00 {name}] message {self.count}"
        lines = self.random.choice(
            [
                [header],
                [header],
                [f"[10:00 {name}] ok" if repeats else header],
                [header, "", "```", "code", "```"],
            ]
        )
        self.written.update(lines)
        self.left -= len(lines)
        return "".join(f"{line}\n" for line in lines)

    def write(self, lines):
        stop = self.left - lines
        while self.left > max(0, stop):
            name = self.random.choice(list(self.files))
            append(self.files[name], self.message(name))
            time.sleep(self.random.random() / 1000)

    def kill(self, lines):
        """In the middle of the writing, which goes on while the process is down."""
        home = self.random.choice(list(self.homes.values()))
        pid, before = home.pid, self.random.randrange(lines)
        self.write(before)
        os.kill(pid, 9)
        self.write(lines - before)
        home.run("up")

    def save(self, lines):
        """An editor loads the file, others go on writing, and it saves with a message added."""
        name = self.random.choice(list(self.files))
        file = self.files[name]
        buffer = content(file)
        self.write(lines)
        # No tool can know of a line that is overwritten before any bridge has read it.
        until(lambda: self.has_read(name), "the bridge to read the file")
        # Nor can it tell a repeat that is typed at the buffer's end from the lost line there.
        text = buffer[: buffer.rfind(b"\n") + 1] + self.message(name, repeats=False).encode()
        self.random.choice([replace, lambda path, data: path.write_bytes(data)])(file, text)

    def has_read(self, name):
        return not self.homes[name].status(self.files[name])["healing"]

    def partition(self, lines):
        self.cable.cut()
        self.write(lines)
        time.sleep(self.random.random())
        self.cable.is_cut = False

    def held(self, name):
        return Counter(line for line in said(self.files[name]) if "⟨continued⟩" not in line)


def run(bench):
    scale = 10 if bench.quick else 1
    with bench.machines() as machines:
        soak = Soak(bench, machines, 100_000 // scale)
        events = (
            [soak.kill] * (200 // scale)
            + [soak.save] * (50 // scale)
            + [soak.partition] * (20 // scale)
        )
        bench.random.shuffle(events)
        for index, event in enumerate(events):
            event(max(1, soak.left // (len(events) - index)))
        for name, home in soak.homes.items():
            home.settled(soak.files[name])
        with contextlib.suppress(AssertionError):
            until(lambda: not any(soak.written - soak.held(name) for name in soak.files))
        time.sleep(5)
        counts = Counter(event.__name__ for event in events)
        basis = f"{soak.written.total():,} lines, " + ", ".join(
            f"{n} {kind}s" for kind, n in sorted(counts.items())
        )
        lost = sum((soak.written - soak.held(name) for name in soak.files), Counter())
        doubled = sum((soak.held(name) - soak.written for name in soak.files), Counter())
        for measure, lines in (("Lines lost", lost), ("Lines doubled", doubled)):
            bench.report(f"{measure}, over three mirrors", lines.total(), "lines", 0, note=basis)
            if lines:
                print(lines.most_common(10))

"""A soak of three mirrors under kills, editor saves, git and partitions."""

import contextlib
import os
import re
import socket
import subprocess
import threading
import time
from collections import Counter
from unittest import mock

from tailroom.chat.messages import group
from tailroom.files.chatfile import ChatFile
from tests.support.homes import append, content, free_port, replace, until

HEADER = "### {name} [{time}] -"
# Entries that share their labels, one that is written again and again, and text with no header.
FORMS = [
    "### {name} [{time}] - entry {number} of the log\n\n",
    "### {name} [{time}] - entry {number}\n\nDone:\n- step {number}\nNot done:\n- tests\n\n",
    "### {name} [{time}] - entry {number}\n\n```\nmake test\n```\n\n",
    "[10:00 {name}] ok\n",
]
BARE = "a note on entry {number}, with no header above it\n"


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


def lines_of(text):
    """What people wrote: no blank lines, and none that a bridge adds."""
    return [line for line in text.split("\n") if line and "⟨" not in line]


class Soak:
    def __init__(self, bench, machines, lines):
        self.random, self.left, self.count = bench.random, lines, 0
        # Each line with its writer, and by machine the lines that were trimmed from its file.
        self.written = Counter()
        # The machines that have appended nothing since their file was saved.
        self.saved = set()
        self.homes = {name: machines(name) for name in ("ann", "bob", "cy")}
        self.trimmed = {name: Counter() for name in self.homes}
        host, port = self.homes["ann"], free_port()
        self.cable = Cable(port)
        options = ["--header", HEADER, "--advertise", f"https://127.0.0.1:{self.cable.port}"]
        self.files = {"ann": host.host("chat.md", "--listen", f"127.0.0.1:{port}", *options)}
        for name in ("bob", "cy"):
            file = self.homes[name].folder / "chat.md"
            self.files[name] = self.homes[name].join(host.invite("chat", name), "--file", file)
        for name in self.homes:
            self.run_git(name, "init", "--quiet")
            self.commit(name)

    def message(self, name, forms=FORMS):
        self.count += 1
        moment = time.strftime("%Y-%m-%d %H:%M", time.gmtime(1_800_000_000 + 60 * self.count))
        text = self.random.choice(forms).format(name=name, time=moment, number=self.count)
        self.written.update((line, name) for line in lines_of(text))
        self.left -= text.count("\n")
        return text

    def write(self, lines):
        stop = self.left - lines
        while self.left > max(0, stop):
            name = self.random.choice(list(self.files))
            is_bare = self.random.random() < 0.05
            # A repeat that is appended just where its lost twin stood could not be told from that.
            forms = FORMS[:3] if name in self.saved else FORMS
            self.saved.discard(name)
            append(self.files[name], self.message(name, [BARE] if is_bare else forms))
            time.sleep(self.random.random() / 1000)

    def kill(self, lines):
        """In the middle of the writing, which goes on while the process is down."""
        home = self.random.choice(list(self.homes.values()))
        pid, before = home.pid, self.random.randrange(lines)
        self.write(before)
        os.kill(pid, 9)
        self.write(lines - before)
        home.run("up")

    def partition(self, lines):
        self.cable.cut()
        self.write(lines)
        time.sleep(self.random.random())
        self.cable.is_cut = False

    def rewrite(self, lines, change):
        """An editor loads the file, others go on writing, and it saves with a change."""
        name = self.random.choice(list(self.files))
        self.wait_until_read(name)
        text = content(self.files[name]).decode()
        # Each starts at a header, and a marker goes with the header below it.
        entries = re.split(
            r"(?m)^(?<!⟨edited⟩\n)(?=### |.*⟨edited⟩$)", text[: text.rfind("\n") + 1]
        )
        self.write(lines)
        self.wait_until_read(name)
        change(name, entries)
        put = self.random.choice([replace, lambda path, data: path.write_bytes(data)])
        put(self.files[name], "".join(entries).encode())
        self.saved.add(name)

    def insert(self, lines):
        def change(name, entries):
            at = self.random.choice([0, len(entries), self.random.randint(0, len(entries))])
            # A repeat that is typed where its lost twin stood could not be told from that.
            entries.insert(at, self.message(name, FORMS[:3]))

        self.rewrite(lines, change)

    def edit(self, lines):
        def change(name, entries):
            own = [
                at
                for at, each in enumerate(entries[:-1])
                if each.startswith(f"### {name} ") and each.endswith("of the log\n\n")
            ]
            for at in self.random.sample(own, min(1, len(own))):
                old, entries[at] = entries[at], entries[at].replace("the log", "the whole log")
                self.written[old.strip(), name] -= 1
                self.written[entries[at].strip(), name] += 1
                # A file that has had only the old version trimmed gets the new one all the same.
                for trimmed in self.trimmed.values():
                    del trimmed[old.strip()]

        self.rewrite(lines, change)

    def trim(self, lines):
        def change(name, entries):
            stop = min(20, len(entries) // 2)
            self.trimmed[name].update(lines_of("".join(entries[:stop])))
            del entries[:stop]

        self.rewrite(lines, change)

    def git(self, lines):
        """Git puts back the file as it was committed, and perhaps brings the rest back later."""
        name = self.random.choice(list(self.files))
        self.wait_until_read(name)
        self.commit(name)
        self.write(lines)
        self.wait_until_read(name)
        self.saved.add(name)
        if self.random.random() < 0.5:
            self.run_git(name, "checkout", "--", "chat.md")
        else:
            self.run_git(name, "stash")
            time.sleep(self.random.random())
            # Git refuses if the bridge has appended meanwhile, and the bridge then restores.
            self.run_git(name, "stash", "pop", check=False)
            self.run_git(name, "stash", "clear")

    def commit(self, name):
        self.run_git(name, "add", "chat.md")
        self.run_git(name, "commit", "--allow-empty", "--message", "Keep the chat")

    def run_git(self, name, *args, check=True):
        home, who = self.homes[name], ["-c", f"user.name={name}", "-c", "user.email=a@example.com"]
        subprocess.run(
            ["git", *who, *args], cwd=home.folder, env=home.env, check=check, capture_output=True
        )

    def wait_until_read(self, name):
        """No tool can know of a line that is overwritten before any bridge has read it."""
        until(lambda: not self.homes[name].status(self.files[name])["healing"], "the bridge")

    def faults(self):
        """The lines that are lost, doubled and misattributed, in what `read` gives everywhere."""
        lost, doubled, misattributed = Counter(), Counter(), Counter()
        wanted = Counter(line for line, _ in self.written.elements())
        for name, home in self.homes.items():
            at_home = mock.patch.dict(os.environ, TAILROOM_HOME=str(home.home))
            with at_home, ChatFile(str(self.files[name])) as chat:
                found = group(chat.lines(0, chat.size))
            # Bare text on the host is nobody's, unless it continues a message.
            held = Counter(
                (line, "ann" if not each.author and line.startswith("a note") else each.author)
                for each in found
                for line in lines_of(each.raw)
            )
            lines = Counter(line for line, _ in held.elements())
            lost += wanted - self.trimmed[name] - lines
            doubled += lines - wanted
            misattributed += Counter(line for line, _ in (held - self.written).elements()) - (
                lines - wanted
            )
        return lost, doubled, misattributed


def run(bench):
    scale = 10 if bench.quick else 1
    with bench.machines() as machines:
        soak = Soak(bench, machines, 100_000 // scale)
        kinds = {soak.kill: 200, soak.insert: 50, soak.edit: 30, soak.trim: 20}
        kinds |= {soak.git: 40, soak.partition: 20}
        events = [event for event, count in kinds.items() for _ in range(count // scale)]
        bench.random.shuffle(events)
        for index, event in enumerate(events):
            event(max(1, soak.left // (len(events) - index)))
        # After a stash, lost lines are restored only with the next that arrive.
        for name, file in soak.files.items():
            append(file, soak.message(name, FORMS[:3]))
        for name, home in soak.homes.items():
            home.settled(soak.files[name])
        with contextlib.suppress(AssertionError):
            until(lambda: not soak.faults()[0])
        time.sleep(5)
        counts = Counter(event.__name__ for event in events)
        basis = f"{soak.written.total():,} lines; " + ", ".join(
            f"{kind} {count} times" for kind, count in sorted(counts.items())
        )
        for fault, lines in zip(("lost", "doubled", "misattributed"), soak.faults(), strict=True):
            bench.report(
                f"Lines {fault}, over three mirrors", lines.total(), "lines", 0, note=basis
            )
            if lines:
                print(sorted(lines.items(), key=lambda each: "entry" not in each[0])[:40])

"""What systemd, launchd and Windows each need: a file, and the commands that act on it. No I/O."""

import os
import plistlib
from dataclasses import dataclass

from tailroom.errors import TailroomError


@dataclass(frozen=True)
class Job:
    name: str
    command: list[str]
    environment: dict[str, str]
    log: str


@dataclass(frozen=True)
class Service:
    manager: str
    file: str
    text: bytes
    # Runs while the old process still serves, so that a manager that refuses stops nothing.
    enable: list[list[str]]
    start: list[list[str]]
    stop: list[list[str]]
    # Makes it start at boot, and not only at login.
    linger: list[list[str]]


def systemd(job: Job, config: str) -> Service:
    unit, systemctl = f"{job.name}.service", ["systemctl", "--user"]
    settings = [
        f"ExecStart={' '.join(map(_quoted, job.command))}",
        *(f"Environment={_quoted(f'{key}={value}')}" for key, value in job.environment.items()),
        f"StandardError=append:{_literal(job.log)}",
    ]
    return Service(
        "systemd",
        os.path.join(config, "systemd", "user", unit),
        os.fsencode(_UNIT.format(settings="\n".join(settings))),
        enable=[[*systemctl, "daemon-reload"], [*systemctl, "enable", unit]],
        start=[[*systemctl, "restart", unit]],
        stop=[[*systemctl, "disable", "--now", unit]],
        linger=[["loginctl", "--no-ask-password", "enable-linger"]],
    )


def launchd(job: Job, user_folder: str, uid: int) -> Service:
    file = os.path.join(user_folder, "Library", "LaunchAgents", f"{job.name}.plist")
    plist = {
        "Label": job.name,
        "ProgramArguments": job.command,
        "EnvironmentVariables": job.environment,
        "StandardErrorPath": job.log,
        "RunAtLoad": True,
        # `tailroom down` exits with 0, and must hold.
        "KeepAlive": {"SuccessfulExit": False},
        # Other kinds have their timers and disk access slowed.
        "ProcessType": "Interactive",
    }
    return Service(
        "launchd",
        file,
        plistlib.dumps(plist),
        enable=[["launchctl", "enable", f"gui/{uid}/{job.name}"]],
        start=[["launchctl", "bootstrap", f"gui/{uid}", file]],
        stop=[["launchctl", "bootout", f"gui/{uid}/{job.name}"]],
        linger=[],
    )


def startup(job: Job, roaming: str) -> Service:
    """A script in the user's Startup folder, which needs no administrator."""
    folder = os.path.join(roaming, "Microsoft", "Windows", "Start Menu", "Programs", "Startup")
    file = os.path.join(folder, f"{job.name}.cmd")
    lines = [
        "@echo off",
        "rem Written by `tailroom service install`.",
        # cmd reads each line in the code page of that moment.
        "chcp 65001 >nul",
        f'set "TAILROOM_HOME={_literal(job.environment["TAILROOM_HOME"])}"',
        # Not in the foreground, or its window would stay open.
        f'"{_literal(job.command[0])}" up',
    ]
    text = "".join(f"{line}\r\n" for line in lines).encode()
    start = [["cmd", "/d", "/c", "call", file]]
    return Service("the Startup folder", file, text, enable=[], start=start, stop=[], linger=[])


# A mirror may be any file of the user's, so nothing here limits the file system.
_UNIT = """\
# Written by `tailroom service install`. Make changes with `systemctl --user edit`.
[Unit]
Description=tailroom mirrors

[Service]
Type=exec
{settings}
Restart=on-failure
RestartSec=1
NoNewPrivileges=yes
LockPersonality=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
SystemCallArchitectures=native

[Install]
WantedBy=default.target
"""


def _literal(text: str) -> str:
    if not text.isprintable():
        raise TailroomError(f"a unit file cannot hold {text!r}; use a plainer path", "usage")
    return text.replace("%", "%%")


def _quoted(text: str) -> str:
    return '"{}"'.format(_literal(text).replace("\\", "\\\\").replace('"', '\\"'))

"""`service`."""

import os
import sys
from argparse import ArgumentParser, Namespace

from tailroom.cli import output
from tailroom.control import client as control
from tailroom.join.service import install
from tailroom.platform import network


def service_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=["install", "uninstall", "show"],
        help="show prints the file that install writes, and changes nothing",
    )


def service(args: Namespace) -> None:
    found = install.describe(sys.argv[0])
    result: dict[str, object] = {"manager": found.manager, "file": found.file}
    if args.action == "install":
        if failure := install.install(found):
            output.warn(
                f"the rooms come up when you log in, not at boot, because {failure}; "
                "run `sudo loginctl enable-linger $USER`"
            )
        if network.LAN_PERMISSION:
            output.warn(network.LAN_PERMISSION)
        result["pid"] = control.ping()
        text = f"Installed {found.file}. Up, as process {result['pid']}."
    elif args.action == "uninstall":
        result["removed"] = install.uninstall(found)
        text = f"Removed {found.file}." if result["removed"] else "No service is installed."
    else:
        text = result["text"] = os.fsdecode(found.text).rstrip()
    output.report(args, result, text)

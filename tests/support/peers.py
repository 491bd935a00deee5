"""Real Mosquitto and Syncthing, on loopback, with every way to the outside switched off."""

import contextlib
import os
import shutil
import socket
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

from tests.support.homes import content, free_port, until

TOOLS = Path(__file__).parents[2] / ".tools"
programs_allowed = True


def program(name):
    """The path of any program but tailroom and git. Tests find them only through this."""
    assert programs_allowed, f"this test runs {name}, so it needs `pytest.mark.outside`"
    folders = [TOOLS / "conda/bin", *TOOLS.glob("python*/bin"), os.environ["PATH"], "/usr/sbin"]
    folders += [TOOLS / "actionlint/bin", TOOLS / "node/bin", TOOLS / "sandboxes/node_modules/.bin"]
    folders += Path("/usr/lib/postgresql").glob("*/bin")
    found = shutil.which(name, path=":".join(map(str, folders)))
    assert found, f"{name} is not installed; `make test-all` installs it"
    return found


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def running(*command, log=os.devnull, **options):
    with open(log, "ab") as output:
        options = {"stdout": output, "stderr": output, **options}
        process = subprocess.Popen([str(each) for each in command], **options)
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


@contextlib.contextmanager
def mosquitto(folder, port=None, settings="allow_anonymous true"):
    """Yields the broker's port."""
    port = port or free_port()
    config = Path(folder) / "mosquitto.conf"
    config.write_text(f"listener {port} 127.0.0.1\nset_tcp_nodelay true\n{settings}\n")
    with running(program("mosquitto"), "-c", config, log=Path(folder) / "mosquitto.log"):
        until(lambda: accepts(port), "the broker")
        yield port


_OFFLINE = {
    "globalAnnounceEnabled": "false",
    "localAnnounceEnabled": "false",
    "relaysEnabled": "false",
    "natEnabled": "false",
    "crashReportingEnabled": "false",
    "startBrowser": "false",
    "urAccepted": "-1",
    "autoUpgradeIntervalH": "0",
    "stunKeepaliveStartS": "0",
    "reconnectionIntervalS": "1",
    "setLowPriority": "false",
}


@contextlib.contextmanager
def syncthing(folder, one, other, delay=0.01, via=None, compression="metadata", **settings):
    """Keeps two folders in sync, by default with Syncthing's lowest delays. `via` is a gate."""
    binary = program("syncthing")
    is_old = b" v1." in subprocess.run([binary, "--version"], capture_output=True).stdout
    no_probing = "--skip-port-probing" if is_old else "--no-port-probing"
    sides = []
    for number, shared in enumerate((Path(one), Path(other))):
        home = Path(folder) / f"syncthing-{number}"
        (shared / ".stfolder").mkdir(parents=True, exist_ok=True)
        generate = [binary, "generate", "--home", home, no_probing]
        subprocess.run(generate, check=True, capture_output=True)
        config = ET.parse(home / "config.xml")
        sides.append((home, shared, config, config.find("device").get("id"), free_port()))
    devices = {device: f"tcp://127.0.0.1:{port}" for *_, device, port in sides}
    if via:
        # With discovery off, a dynamic address is never dialled.
        via.target = sides[0][-1]
        devices = dict(zip(devices, (f"tcp://127.0.0.1:{via.port}", "dynamic"), strict=True))
    with contextlib.ExitStack() as stack:
        for home, shared, config, _, port in sides:
            _configure(config.getroot(), shared, port, devices, delay, compression)
            for name, value in settings.items():
                ET.SubElement(config.find("folder"), name).text = value
            config.write(home / "config.xml")
            serve = [
                binary,
                "serve",
                "--home",
                home,
                "--no-browser",
                "--no-restart",
                "--no-upgrade",
            ]
            env = os.environ | {"STMONITORED": "yes"}
            stack.enter_context(running(*serve, log=home / "log", env=env))
            until(lambda port=port: accepts(port), "Syncthing to listen")
        for here, there in ((one, other), (other, one)):
            probe = f"probe-{len(os.listdir(here))}"
            (Path(here) / probe).write_text("probe")
            until(lambda there=there, probe=probe: content(Path(there) / probe), "the first sync")
        yield


def _configure(root, shared, port, devices, delay, compression):
    for old in (*root.findall("folder"), *root.findall("device")):
        root.remove(old)
    folder = ET.SubElement(
        root,
        "folder",
        id="chat",
        path=str(shared),
        type="sendreceive",
        rescanIntervalS="2",
        fsWatcherEnabled="true",
        fsWatcherDelayS=str(delay),
    )
    ET.SubElement(folder, "pullerDelayS").text = "0"
    ET.SubElement(folder, "pullerPauseS").text = "1"
    ET.SubElement(folder, "maxConflicts").text = "10"
    for device, address in devices.items():
        ET.SubElement(folder, "device", id=device)
        entry = ET.SubElement(root, "device", id=device, compression=compression)
        ET.SubElement(entry, "address").text = address
    root.find("gui").set("enabled", "false")
    options = root.find("options")
    for name, value in {**_OFFLINE, "listenAddress": f"tcp://127.0.0.1:{port}"}.items():
        for old in options.findall(name):
            options.remove(old)
        ET.SubElement(options, name).text = value

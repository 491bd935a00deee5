"""The shipped configurations, with only their addresses and paths changed."""

import contextlib
from pathlib import Path

from tests.support.homes import content, until
from tests.support.peers import accepts, program, running

DEPLOY = Path(__file__).parents[2] / "deploy"


def adapted(name, changes):
    text = (DEPLOY / name).read_text()
    for old, new in changes.items():
        assert old in text, f"{name} has no {old}"
        text = text.replace(old, str(new))
    return text


@contextlib.contextmanager
def nginx(folder, port, body):
    config, log = folder / "nginx.conf", folder / "nginx.log"
    config.write_text(
        "load_module /usr/lib/nginx/modules/ngx_stream_module.so;\n"
        f"daemon off; master_process off; pid nginx.pid; events {{}}\n{body}"
    )
    with running(program("nginx"), "-p", folder, "-e", log, "-c", config, log=log) as process:
        until(lambda: accepts(port) or process.poll() is not None)
        assert process.poll() is None, content(log)
        yield


def balancer(folder, port, one, other):
    changes = {"192.0.2.1:7475": one, "192.0.2.2:7475": other}
    changes["listen 7475"] = f"listen 127.0.0.1:{port}"
    return nginx(folder, port, adapted("nginx/balancer.conf", changes))

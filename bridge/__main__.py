"""The background process, as `control.spawn` starts it."""

from tailroom.bridge import main
from tailroom.platform import spawning

spawning.detach()
main.run(is_spawned=True)

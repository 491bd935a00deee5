"""The background process, as `control.spawn` starts it."""

import os

from tailroom.bridge import main

os.chdir("/")
# A pipe inherited from an agent's shell would keep that shell waiting.
os.closerange(3, 256)
main.run(is_spawned=True)

"""What `spawn.start` runs."""

import sys

from tailroom.errors import TailroomError, explain
from tailroom.join.agents.local_model.responder import Answerer, endpoint_for

try:
    Answerer(sys.argv[1], sys.argv[2], endpoint_for(None, None)).run()
except (TailroomError, OSError) as error:
    sys.exit(f"tailroom llm: {explain(error)}")

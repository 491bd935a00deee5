"""How the entries of a log open, where they have no header. No I/O."""

import re

_DATED = rb".{0,30}\b\d\d?:\d\d\b|.{0,30}\d{4}-\d\d-\d\d"
DATED = re.compile(_DATED)
HEADING = re.compile(rb"#{1,6} ")
# A heading, a name or a time. `name:` may as well be `password:`.
ENTRY = re.compile(rb"#{1,6} |\W*\w+>|\*\*\w|" + _DATED)
NAMED_ENTRY = re.compile(rb"\W*\w+: ")
# Of a table or a checklist.
ROW = re.compile(rb"\s*(\||[-*+] \[[ xX]\])")

"""The text of a chat: reading it and writing it. No I/O."""

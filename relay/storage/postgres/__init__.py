"""A store that several relays share. Imported only when `--database` asks for it."""

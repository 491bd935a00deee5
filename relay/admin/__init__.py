"""What an operator runs: a relay on its own, its administration and its backups."""

"""The relay's database: SQLite or PostgreSQL."""

"""What the SQLite and PostgreSQL stores have in common: their tables, and most statements."""

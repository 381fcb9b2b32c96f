"""Copying a SQLite store to PostgreSQL, all or nothing."""

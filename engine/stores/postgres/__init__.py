"""The store for several machines. Its modules need the extra `postgres`."""

"""The files that `flowc init` copies."""

"""Writing to a terminal or a pipe, and reading from a keyboard."""

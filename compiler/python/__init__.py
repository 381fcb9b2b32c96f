"""The Python that a flow imports: finding it, and reading its types."""

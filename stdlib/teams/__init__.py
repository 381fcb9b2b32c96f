"""Teams and delegation, as rewrites."""

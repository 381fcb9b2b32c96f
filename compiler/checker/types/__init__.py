"""Types: how they are written, inferred, related and enforced."""

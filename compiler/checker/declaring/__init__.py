"""What may stand at the top of a file: each kind of declaration, and what they share."""

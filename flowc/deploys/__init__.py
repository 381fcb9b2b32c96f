"""What a new version of a flow changes, and how waiting runs move to it."""

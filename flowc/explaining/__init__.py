"""What can be said of a flow, or of two versions of one, without running it."""

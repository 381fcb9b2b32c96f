"""What can be told of a module without running it."""

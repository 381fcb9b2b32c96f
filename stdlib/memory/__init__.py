"""What agents keep from one call to the next."""

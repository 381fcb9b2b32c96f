"""The intermediate representation: plain, versioned JSON, held in frozen objects."""

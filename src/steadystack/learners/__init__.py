"""One file a learner. Arrays in, arrays out."""

"""The public faces: they check, delegate and store."""

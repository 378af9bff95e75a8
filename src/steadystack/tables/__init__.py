"""Reading and writing files; column types and roles."""

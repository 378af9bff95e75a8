"""From a table to arrays: the column schema, the views and column selection."""

"""Results as data, then charts, then a template."""

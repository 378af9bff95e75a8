"""Results as data, then charts, then a template."""

from typing import Any

Data = dict[str, Any]
"""A result, or a part of one, as JSON values."""

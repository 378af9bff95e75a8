"""Names for the array types in signatures."""

from typing import Any

from numpy.typing import NDArray

# The element types are for the reader: NumPy's arithmetic loses them too often for a checker to hold.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[Any]

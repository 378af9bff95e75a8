"""Accuracy and speed beside the peers. Run the modules from the project root."""

"""Presets, combiners, fitting, the fitted model, its file and its ONNX graph."""

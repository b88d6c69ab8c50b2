"""A policy as an ONNX file: its actor alone, or the whole controller."""

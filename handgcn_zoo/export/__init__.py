"""Writing models as ONNX and LiteRT files."""

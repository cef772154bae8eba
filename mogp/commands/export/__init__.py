"""`export`: write a policy as an ONNX model."""

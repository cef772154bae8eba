"""Policies as ONNX models, which act without mogp or Python."""

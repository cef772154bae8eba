"""`train`: train one policy."""

"""From evidence to a pick, its checks and a verdict. Nothing here knows of any source."""

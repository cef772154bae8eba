"""The error channel, which stands in for speech recognition and understanding."""

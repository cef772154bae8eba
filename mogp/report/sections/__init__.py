"""The sections that show evidence and a decision, whatever their source."""

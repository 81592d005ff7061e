"""What users write: settings, commands and tables."""

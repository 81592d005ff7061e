"""What makes a program predictable: its phases, where a forecast is surprised, and traits across programs."""

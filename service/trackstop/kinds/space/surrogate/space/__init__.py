"""What a design says of a space: its parameters, its points and its rules."""

"""The commands that only a dose trial takes."""

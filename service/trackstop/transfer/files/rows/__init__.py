"""From rows to outcomes, and the count of rows that give none."""

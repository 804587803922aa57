"""An experiment's stored state: its subjects, totals and counters."""

"""An experiment's stored state: its totals and counters."""

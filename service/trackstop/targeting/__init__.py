"""Who is in an experiment, worked out as GrowthBook's SDKs do it. There is no I/O here."""

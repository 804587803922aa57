"""The flags document, from which GrowthBook's SDKs assign units in the caller's process."""

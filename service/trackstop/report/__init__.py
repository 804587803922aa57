"""One page about an experiment, for someone who has no key. Each kind writes its own sections."""

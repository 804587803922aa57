"""Planning and simulating the designs that sample until the evidence is enough."""

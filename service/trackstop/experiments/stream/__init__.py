"""An experiment's side of the event stream: exposures, identities, and each unit's values."""

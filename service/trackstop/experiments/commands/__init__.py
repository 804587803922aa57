"""Everything that changes an experiment. A command checks first, so an error changes nothing."""

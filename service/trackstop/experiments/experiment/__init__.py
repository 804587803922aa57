"""One experiment in memory: its enrolment, its timeouts and its decision."""

"""What every page about a trial says of itself."""

NOTICE = (
    "trackstop is not a validated medical device, and claims no regulatory compliance. This page "
    "is arithmetic for a statistician to check, and every dose remains a clinician's decision."
)

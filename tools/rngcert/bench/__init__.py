"""`rngcert bench`: what a generator costs, beside a baseline."""

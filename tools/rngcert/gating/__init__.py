"""The release gate: a report, held against known failures and the last release."""

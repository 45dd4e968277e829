"""The rngcert command."""

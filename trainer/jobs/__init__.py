"""Runs work on cores or a cluster, and keeps what need not be done again."""

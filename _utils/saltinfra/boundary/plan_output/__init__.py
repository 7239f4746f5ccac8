"""Turns reports into the `plan` outputter's lines. It runs on a master too, so it imports no library."""

"""Whether a delivery may go: the one check, the rules that it applies, and limits."""

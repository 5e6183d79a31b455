"""The rules, by subject. Every module below this package is imported, so a rule needs no other mention."""

"""The checker's rules, their wording, and the source lines that they point at."""

"""Reading what an agent says in plain words. Only the standard library is imported here."""

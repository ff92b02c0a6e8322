"""Jobs: actions that go on in a process of their own, whatever becomes of their caller."""

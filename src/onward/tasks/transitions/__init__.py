"""Every way in which a stored task can change.

A transition is one transaction. It adds entries to the task's history, writes only the fields
that it is about, and returns the task as it then is.
"""

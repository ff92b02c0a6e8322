"""What Onward can do, whichever front door asks. Actions never print or prompt.

There is a folder for each noun, and in it a file for each verb that a user types. A file whose
name starts with an underscore has what several verbs share.
"""

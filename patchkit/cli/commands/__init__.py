"""One module for each command, named as the command is and holding it as `command`.

A name that is a keyword takes a trailing underscore: `import_.py`.
"""

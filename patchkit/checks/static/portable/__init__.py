"""Reading one Python file, in whichever interpreter knows its grammar.

These modules import only each other, the standard library and pyflakes, and return built-in types.
"""

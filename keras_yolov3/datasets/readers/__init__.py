"""One module a format. Each has `find(source)` for its files and `read(files, source, notes)`.

A reader notes what the files say. Photos and splits are found afterwards, by one rule for all.
"""

"""One module a format. Each has `find(source)` for its files and `read(files, source, notes)`."""

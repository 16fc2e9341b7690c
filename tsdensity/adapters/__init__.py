"""The package's models inside other libraries. Each file needs the library whose name it has."""

"""Reading the files that people upload, and the files that an import writes for itself."""

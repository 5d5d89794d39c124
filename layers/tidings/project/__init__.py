"""The project folder: `tidings.toml`, and the files of the catalog."""

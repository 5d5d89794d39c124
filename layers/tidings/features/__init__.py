"""What is built on the pipeline, a folder for each feature."""

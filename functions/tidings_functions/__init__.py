"""One thin entry point per Lambda function."""

"""Reading what people write, in files and requests, with errors that name the cause."""

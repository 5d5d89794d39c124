"""What every route shares: routing, authentication, request bodies, errors and CORS."""

"""What every route shares: routing, authentication, parameters, errors and CORS."""

"""Everything kept in AWS: a module per entity, with its queries. Callers see domain objects only."""

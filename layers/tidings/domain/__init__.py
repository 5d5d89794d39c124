"""Pure rules: no AWS, no network and no clock."""

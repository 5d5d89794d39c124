"""The CDK app that deploys Tidings."""

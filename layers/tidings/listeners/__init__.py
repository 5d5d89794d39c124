"""The listeners, which receive each change of status: metrics, statistics, the event bus and webhooks."""

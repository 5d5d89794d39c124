"""A typed client for the Tidings HTTP API. It imports only httpx and pydantic."""

from tidings_client.client import Client
from tidings_client.errors import TidingsError
from tidings_client.inputs import BatchItem

__all__ = ["BatchItem", "Client", "TidingsError"]

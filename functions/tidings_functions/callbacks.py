"""Takes the receipts that gateways post. Apart from the rest of the API, since it reads their secrets."""

from tidings_functions.api import provider_events
from tidings_functions.http.app import Api

handler = Api(provider_events.routes)

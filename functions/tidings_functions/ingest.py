"""Takes requests for notifications. Apart from the rest of the API, so that it starts fast."""

from tidings_functions.api import send
from tidings_functions.http.app import Api

handler = Api(send.routes)

"""The figures that are assumed, since they cannot be counted without AWS."""

from tidings_cli.costs.usage import Usage

# A function of 512 MB has 0.29 of a core. These are the handlers' CPU time at that share, with about
# 5 ms for each call to AWS and 200 ms for a provider.
REQUEST = Usage(seconds=0.04)
RECIPIENT = Usage(seconds=0.012)
DELIVERY = Usage(seconds=0.02)
BATCH = Usage(seconds=0.225)
RECEIPTS = Usage(seconds=0.03)
TICKS = Usage(seconds=3 * 0.1)

# An event source mapping keeps this many long polls open on an empty queue. With a cap it keeps more.
POLLERS, POLLERS_WITH_A_CAP, POLLS_A_MINUTE = 2, 5, 3
LAMBDA_LOG_BYTES, ACCESS_LOG_BYTES = 300, 170  # what AWS itself writes for an invocation and a request
DAYS = 30

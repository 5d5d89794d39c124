"""Every call that a handler makes to AWS: it takes time, may meet a fault, and goes to its service."""

from botocore.exceptions import ReadTimeoutError

from tests.simulation.faults import Fault
from tests.support.aws_rules import check_dynamodb, check_sqs
from tidings_cli.sandbox.quick_moto import ITEM_CALLS, REFUSALS

_READS = ("Get", "BatchGet", "Query", "Head", "List", "Describe")
THROTTLES = {
    "dynamodb": "ProvisionedThroughputExceededException",
    "sqs": "RequestThrottled",
    "s3": "SlowDown",
}


class Aws:
    def __init__(self, scheduler, faults, random, table, queues):
        self._scheduler, self._faults, self._random = scheduler, faults, random
        self._table, self._queues = table, queues
        self._storm = faults.spell(Fault.THROTTLED, 2, 10, 70)
        self._stormy = random.choice(("dynamodb", "sqs"))
        self._secrets = {}
        self.calls = 0

    def call(self, client, operation, params, through_moto):
        scheduler, faults = self._scheduler, self._faults
        service, about = client.meta.service_model.service_name, _described(operation, params)
        self.calls += 1
        scheduler.sleep(self._random.uniform(0.002, 0.02))
        self._maybe_stall(about)
        if faults.strikes(Fault.CRASH_BEFORE_AWS, about):
            scheduler.crash()
        if (service == self._stormy and scheduler.now in self._storm) or faults.comes(Fault.THROTTLED):
            faults.fire(Fault.THROTTLED, about)
            scheduler.sleep(self._random.uniform(0.1, 2))  # the SDK's own tries
            raise _error(client, operation, THROTTLES.get(service, "ThrottlingException"))

        def answered():
            try:
                answer = self._answer(client, service, operation, params, through_moto)
            except REFUSALS as refusal:
                code = getattr(refusal, "error_type", None) or refusal.code
                scheduler.note(f"{about}: refused")
                raise _error(client, operation, code.rpartition("#")[2], refusal.message) from None
            if operation == "PutItem" and scheduler.invocation:
                scheduler.invocation.wrote.add(params["Item"]["pk"]["S"].removeprefix("N#"))
            if service != "sqs":
                scheduler.note(about)
            return answer

        answer, writes = answered(), not operation.startswith(_READS)
        if faults.strikes(Fault.CRASH_AFTER_AWS, about):
            scheduler.crash()
        if writes and faults.strikes(Fault.ANSWER_LOST, about):
            scheduler.sleep(self._random.uniform(0.01, 3))
            raise ReadTimeoutError(endpoint_url=service)
        # A transaction carries a token, which makes its repeat harmless.
        if writes and operation != "TransactWriteItems" and faults.strikes(Fault.WRITE_REPEATED, about):
            scheduler.sleep(self._random.uniform(0.01, 3))
            answer = answered()
        self._maybe_stall(about)
        return answer

    def _maybe_stall(self, about):
        if self._faults.strikes(Fault.SLOW_CALL, about):
            self._scheduler.sleep(self._random.uniform(0.5, 9))

    def _answer(self, client, service, operation, params, through_moto):
        if service == "sqs" or operation in ITEM_CALLS:
            # Building and signing a request would take most of the run, so the strict rules are asked here.
            (check_sqs if service == "sqs" else check_dynamodb)(operation, params)
            return (self._queues if service == "sqs" else self._table).call(operation, params)
        if operation == "GetSecretValue":  # none changes during a run
            key = params["SecretId"], params.get("VersionStage")
            self._secrets[key] = self._secrets.get(key) or through_moto(client, operation, params)
            return self._secrets[key]
        if operation == "PutEvents" and self._faults.strikes(Fault.PARTIAL_BATCH, operation):
            refused = [{"ErrorCode": "InternalFailure"} for _ in params["Entries"]]
            return {"FailedEntryCount": len(refused), "Entries": refused}
        answer = through_moto(client, operation, params)
        for write in params.get("TransactItems", ()):
            [fields] = write.values()
            self._table.written(fields.get("Key") or fields["Item"])
        return answer


def _error(client, operation, code, message="injected"):
    return client.exceptions.from_code(code)({"Error": {"Code": code, "Message": message}}, operation)


def _described(operation, params):
    key = params.get("Item") or params.get("Key")
    if isinstance(key, dict):
        return f"{operation} {key['pk']['S']}" + (f" due {key['s1']['S']}" if "s1" in key else "")
    if operation == "Query":
        return f"Query {next(iter(params['ExpressionAttributeValues'].values()))['S']}"
    return operation

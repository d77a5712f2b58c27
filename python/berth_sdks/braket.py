"""Amazon Braket, by way of botocore."""

import re
from types import ModuleType
from typing import Any
from uuid import uuid4

from .patching import Call, around
from .submission import submit, without
from .tagging import TAG_KEY, Tagger

MOST_TAGS = 50
UNUSABLE = ("FAILED", "CANCELLING", "CANCELLED")
# A program's declarations of parameters, as they stand in a string of JSON.
INPUTS = re.compile(r"(?:input float [^;]+;\\n)+")

tagger = Tagger()


def patch_client(module: ModuleType) -> None:
    @around(module.BaseClient, "_make_api_call")
    def make_api_call(original: Call, client: Any, operation_name: str, api_params: Any) -> Any:
        if operation_name != "CreateQuantumTask":
            return original(client, operation_name, api_params)

        def find(arn: str) -> Any:
            task = original(client, "GetQuantumTask", {"quantumTaskArn": arn})
            reply = {"quantumTaskArn": arn, "ResponseMetadata": task["ResponseMetadata"]}
            return None if task["status"] in UNUSABLE else reply

        # One token for both sends, so Braket makes one task even after an attempt whose reply was lost.
        plain = {"clientToken": str(uuid4()), **api_params}
        tags = plain.get("tags", {})
        has_room = isinstance(tags, dict) and len(tags) < MOST_TAGS
        tagged = {**plain, "tags": {TAG_KEY: tagger.pod_uid, **tags}} if has_room else None
        return submit(
            "braket",
            describe=lambda: [client.meta.region_name, describe(api_params)],
            find=find,
            send=lambda: tagger.send(lambda params: original(client, operation_name, params), plain, tagged),
            id_of=lambda reply: reply["quantumTaskArn"],
        )


def describe(params: Any) -> Any:
    # The SDK declares the parameters in the order of a set, which differs from one interpreter to the next.
    action = INPUTS.sub(lambda run: "".join(sorted(run.group().split("\\n"))), params["action"])
    return {**without(params, "clientToken", "jobToken", "tags"), "action": action}

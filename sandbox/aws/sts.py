"""STS: any role can be assumed, and each key knows who it is. All keys see the same account."""

from datetime import datetime, timedelta, timezone

from sandbox.aws.account import ACCOUNT
from sandbox.aws.clients import model
from sandbox.aws.service import new_id
from sandbox.aws.wire import Json, Refusal, validate
from sandbox.aws.xml_reply import element, xml_reply
from sandbox.server import Reply, Request


class Sts:
    def __init__(self) -> None:
        self._callers: dict[str, str] = {}  # ARN by access key

    def answer(self, request: Request, access_key: str) -> Reply:
        form = {name: values[0] for name, values in request.form.items()}
        action = form.get("Action")
        if action == "AssumeRole":
            result = self._assume_role(form)
        elif action == "GetCallerIdentity":
            arn = self._callers.get(access_key, f"arn:aws:iam::{ACCOUNT}:user/sandbox")
            result = {"UserId": access_key, "Account": ACCOUNT, "Arn": arn}
        else:
            raise Refusal("NotSimulated", f"The simulator has no {action}.", 501)
        return xml_reply(element(f"{action}Response", {f"{action}Result": result}))

    def _assume_role(self, form: dict[str, str]) -> Json:
        role, session = form.get("RoleArn", ""), form.get("RoleSessionName", "")
        validate(model("sts").shape_for("roleSessionNameType"), session, "RoleSessionName")
        if ":role/" not in role:
            raise Refusal("ValidationError", f"{role} is invalid")
        key = "ASIA" + new_id().replace("-", "")[:16].upper()
        arn = self._callers[key] = f"arn:aws:sts::{ACCOUNT}:assumed-role/{role.rpartition('/')[2]}/{session}"
        # Real time, since botocore compares it with its own clock.
        expiry = datetime.now(timezone.utc) + timedelta(seconds=int(form.get("DurationSeconds", 3600)))
        return {
            "Credentials": {
                "AccessKeyId": key,
                "SecretAccessKey": f"sandbox-role-secret-{new_id()}",
                "SessionToken": f"sandbox-role-token-{new_id()}",
                "Expiration": expiry.isoformat(),
            },
            "AssumedRoleUser": {"AssumedRoleId": f"{key}:{session}", "Arn": arn},
        }

"""One AWS API through botocore: a lasting session, checked replies, and errors that name the cause."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

import botocore.session
from botocore import credentials, exceptions, xform_name
from botocore.config import Config
from botocore.parsers import ResponseParserError

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import described, gist, quieten
from saltinfra.core.link import Link, not_the_api, too_slow
from saltinfra.core.plan import Obj
from saltinfra.waf.api_files import loader
from saltinfra.waf.pacing import Pacer
from saltinfra.waf.settings import AwsSettings

log = logging.getLogger(__name__)

GLOBAL_REGION = "us-east-1"
READS = ("Get", "List", "Describe", "Check")
# botocore drops the members that it does not know. The replies of the reads that an update rests on
# therefore have their body under this key too, and a request with this key sends it as its body.
VERBATIM = "VerbatimBody"
READ_VERBATIM = {
    "wafv2": ("GetIPSet", "GetRegexPatternSet", "GetRuleGroup", "GetWebACL", "GetLoggingConfiguration"),
    "cloudfront": ("GetDistributionConfig",),
}
# Emulators answer these with a 500 that has no error code, so such an answer is not tried again.
OFTEN_NOT_EMULATED = (
    *("CheckCapacity", "ListResourcesForWebACL", "GetWebACLForResource"),
    *("DescribeManagedRuleGroup", "ListAvailableManagedRuleGroups", "ListAvailableManagedRuleGroupVersions"),
    *("AssociateDistributionWebACL", "DisassociateDistributionWebACL"),
)
ANY_REPLY_HAS = ("ResponseMetadata", "ETag", VERBATIM)
THROTTLED = ("ThrottlingException", "Throttling", "TooManyRequestsException", "RequestLimitExceeded")
UNSENT = (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError, exceptions.ProxyConnectionError)
WRONG_KEY = {
    *("UnrecognizedClientException", "InvalidClientTokenId", "InvalidSignatureException", "ExpiredToken"),
    *("SignatureDoesNotMatch", "ExpiredTokenException", "IncompleteSignatureException"),
}
FAILURES = {
    **dict.fromkeys(THROTTLED, Failure.THROTTLED),
    "WAFUnavailableEntityException": Failure.BUSY,
    "WAFServiceLinkedRoleErrorException": Failure.BUSY,  # each ACL's logging locks the role for 20 seconds
    "WAFAssociatedItemException": Failure.SETTLING,
    "WAFReferencedItemException": Failure.SETTLING,
    "WAFTagOperationException": Failure.SETTLING,
    "WAFOptimisticLockException": Failure.CONFLICT,
    "WAFStaleDataException": Failure.CONFLICT,
    "PreconditionFailed": Failure.CONFLICT,
    "WAFDuplicateItemException": Failure.STALE,
    "WAFNonexistentItemException": Failure.STALE,
    "WAFNonexistentContainerException": Failure.STALE,
    "WAFInternalErrorException": Failure.LOST,
}


class AwsClient:
    """Safe to share between threads. `region` overrides the settings', for a global API."""

    def __init__(
        self,
        service_name: str,
        settings: AwsSettings,
        context: Obj,
        secrets: set[str],
        region: str | None = None,
    ) -> None:
        quieten("botocore")
        self._settings, self._secrets, self._link = settings, secrets, Link(settings, context)
        connection = {key: getattr(settings, key) for key in AwsSettings.model_fields}
        kept = context.setdefault("sessions", {}).setdefault(repr(connection), {"lock": threading.Lock()})
        region = region or settings.region
        with kept["lock"], self._translated("signing in"):  # a session is not thread-safe
            if "session" not in kept:
                kept["session"] = _session(settings)
            self._credentials = kept["session"].get_credentials()
            if (service_name, region) not in kept:
                kept[service_name, region] = _client(kept["session"], settings, service_name, region)
        self._client = kept[service_name, region]
        self._pacer: Pacer = kept.setdefault((service_name, region, "pacer"), Pacer(service_name))
        self.region: str = self._client.meta.region_name
        self.endpoint: str = self._client.meta.endpoint_url
        self.model: Any = self._client.meta.service_model

    def call(self, operation: str, /, **members: Any) -> Obj:
        """`operation` and `members` are spelt as AWS spells them."""
        if pause := self._pacer.turn(operation):
            self._link.sleep(pause)
        send = partial(self._send, operation, members)
        return self._link.request(self.endpoint, operation, send, not operation.startswith(READS))

    def _send(self, operation: str, members: Obj) -> Obj:
        with self._translated("signing in", fatal=True):
            if self._credentials is None:
                raise exceptions.NoCredentialsError
            keys = self._credentials.get_frozen_credentials()
        self._secrets.update(filter(None, (keys.secret_key, keys.token)))
        log.debug("%s %s", operation, members.get("Name", ""))
        try:
            with self._translated(operation):
                reply: Obj = getattr(self._client, xform_name(operation))(**members)
        except InfraError as error:
            if error.failure is Failure.THROTTLED:
                error.retry_after = self._pacer.turn(operation, was_throttled=True)
            raise
        reply.pop("ResponseMetadata", None)
        return reply

    def optional(self, operation: str, /, **members: Any) -> Obj:
        """As `call`, but the reply is empty if AWS says that there is no such thing."""
        try:
            return self.call(operation, **members)
        except InfraError as error:
            if error.code != "WAFNonexistentItemException":
                raise
            return {}

    def pages(self, operation: str, key: str, /, **members: Any) -> list[Any]:
        """The items under `key` (dots lead further down) of every page. Even the last has a marker."""
        items: list[Any] = []
        marker: Obj = {}
        while True:
            reply = self.call(operation, **{"Limit": 100, **members, **marker})
            page: Any = reply
            for part in key.split("."):
                page = page.get(part) or {}
            items += page
            if not page or reply.get("NextMarker") in (None, "", marker.get("NextMarker")):
                return items
            marker = {"NextMarker": reply["NextMarker"]}

    @contextmanager
    def _translated(self, request: str, fatal: bool = False) -> Iterator[None]:
        try:
            yield
        except (exceptions.ClientError, exceptions.BotoCoreError, ResponseParserError, ValueError) as error:
            if isinstance(error, exceptions.ClientError):
                translated = _refusal(error)
            else:
                translated = _unanswered(request, error, self._settings.request_timeout)
            translated.fatal |= fatal
            raise translated from None


def _session(settings: AwsSettings) -> Any:
    session = botocore.session.Session(profile=settings.aws_profile)
    session.register_component("data_loader", loader(session.get_config_variable("data_path")))
    if settings.role_arn:
        source = session.get_component("credential_provider").load_credentials()
        if source is None:
            raise exceptions.NoCredentialsError
        fetcher = credentials.AssumeRoleCredentialFetcher(
            partial(_client, session, settings, region_name=settings.region),
            source,
            settings.role_arn,
            extra_args={"RoleSessionName": "saltext-infra"},
        )
        assumed = credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")
        session.register_component("credential_provider", SimpleNamespace(load_credentials=lambda: assumed))
    return session


def _client(session: Any, settings: AwsSettings, service: str, region_name: str | None, **keys: Any) -> Any:
    client = session.create_client(
        service,
        region_name=region_name,
        endpoint_url=settings.endpoint_url,
        verify=None if settings.verify is True else settings.verify,  # None honours AWS_CA_BUNDLE
        config=Config(
            connect_timeout=min(settings.request_timeout, 10),
            read_timeout=settings.request_timeout,
            max_pool_connections=settings.concurrency + 1,
            # The link decides what is sent again. Only botocore itself calls STS, to sign in.
            retries={"mode": "standard", "total_max_attempts": 4 if service == "sts" else 1},
        ),
        **keys,
    )
    event = client.meta.service_model.service_id.hyphenize()
    client.meta.events.register(f"after-call.{event}", partial(_check_reply, client.meta.endpoint_url))
    client.meta.events.register(f"provide-client-params.{event}", _take_body)
    client.meta.events.register(f"before-call.{event}", _send_body)
    for operation in READ_VERBATIM.get(service, ()):
        client.meta.events.register(f"after-call.{event}.{operation}", _keep_body)
    return client


def _take_body(params: Obj, context: Obj, **_: Any) -> None:
    context[VERBATIM] = params.pop(VERBATIM, None)


def _send_body(params: Obj, context: Obj, **_: Any) -> None:
    params["body"] = context[VERBATIM] or params["body"]


def _keep_body(http_response: Any, parsed: Obj, **_: Any) -> None:
    parsed[VERBATIM] = http_response.content


def _check_reply(server: str, http_response: Any, parsed: Obj, model: Any, **_: Any) -> None:
    """botocore parses a proxy's page as an empty reply, which would mean "done" or "nothing exists"."""
    if http_response.status_code >= 300:
        error = parsed.setdefault("Error", {})
        if not error.get("Code", "").isidentifier():
            error["Message"] = http_response.text
        return
    try:
        is_json = json.loads(http_response.content) is not None
    except ValueError:
        is_json = False
    # An answer has something of the operation's own. AWS marks one that may be empty with a request id.
    has_members = any(value not in (None, {}) for key, value in parsed.items() if key not in ANY_REPLY_HAS)
    may_be_empty = model.name.startswith(READS) or not (model.output_shape and model.output_shape.members)
    is_whole = is_json or not http_response.content or "json" not in model.service_model.protocol
    if not (has_members or (may_be_empty and is_whole and parsed["ResponseMetadata"].get("RequestId"))):
        raise not_the_api(
            model.name, server, http_response.status_code, described(http_response.text, is_json)
        )


def _refusal(error: Any) -> InfraError:
    said = error.response.get("Error", {})
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400)
    code = said.get("Code", "") if said.get("Code", "").isidentifier() else ""
    answered = f"{error.operation_name} answered {code or status}"
    if code in WRONG_KEY or status == 401:
        # AWS's own message is left out, since it can quote the signed headers.
        message = f"{answered}: AWS does not accept the credentials; check them, and this machine's clock"
        return InfraError(message, status=status, code=code, fatal=True)
    failure = FAILURES.get(code) or (
        Failure.LOST if status >= 500 else Failure.THROTTLED if status == 429 else Failure.REFUSED
    )
    if status == 500 and not code and error.operation_name in OFTEN_NOT_EMULATED:
        failure = Failure.CRASHED
    is_denied = code.startswith("AccessDenied")
    advice = " (docs/wafv2-permissions.md lists the permissions that the suite needs)" if is_denied else ""
    return InfraError(
        f"{answered}: {gist(said.get('Message') or '')}{advice}", failure, status=status, code=code
    )


def _unanswered(request: str, error: Exception, timeout: float) -> InfraError:
    if isinstance(error, UNSENT):
        return InfraError(f"cannot reach AWS for {request}: {error}", Failure.UNSENT, fatal=True)
    if isinstance(error, exceptions.ReadTimeoutError):
        return too_slow(request, "AWS", timeout)
    if isinstance(error, exceptions.SSLError):
        return InfraError(f"{request}: {error}; `verify` can name a CA file", Failure.CRASHED, fatal=True)
    if isinstance(error, exceptions.HTTPClientError | exceptions.IncompleteReadError):
        return InfraError(f"{request} got no whole reply ({type(error).__name__})", Failure.LOST)
    if isinstance(error, ResponseParserError):
        return InfraError(f"{request} got a reply that is not XML; a proxy may have answered", Failure.LOST)
    if isinstance(error, exceptions.NoRegionError):
        return InfraError("no AWS region is set; give `region`", fatal=True)
    if isinstance(error, exceptions.NoCredentialsError):
        message = "found no AWS credentials in the environment, the AWS files or an instance role"
        return InfraError(message, fatal=True)
    is_one_request = isinstance(error, exceptions.ParamValidationError)
    return InfraError(f"{request}: {gist(str(error))}", fatal=not is_one_request)

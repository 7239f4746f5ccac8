"""Tokens and endpoints from Keystone, with credentials from the settings, `clouds.yaml` or `OS_*`."""

import os
import threading
from collections.abc import Callable
from typing import Any

import requests
from keystoneauth1 import exceptions, loading
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session

from saltinfra.core.errors import Failure, InfraError
from saltinfra.core.http import gist, quieten
from saltinfra.core.link import Link
from saltinfra.core.plan import Obj
from saltinfra.octavia.settings import OctaviaSettings

SCOPE = ("project_", "domain_", "trust_", "system_")


class Keystone:
    """Logs in when first asked. The token is kept in `context`, for the other states of the run."""

    def __init__(self, settings: OctaviaSettings, http: requests.Session, context: Obj, secrets: set[str]):
        quieten("keystoneauth", "keystoneauth1", "openstack", "stevedore")
        self._secrets, self._link = secrets, Link(settings, context)
        self._settings = settings
        self._cloud = cloud = _cloud(settings)
        self.verify: bool | str = cloud["verify"]
        http.cert = cloud.get("cert")
        self._plugin = _plugin(cloud.get("auth_type"), cloud["auth"], secrets)
        self._session = Session(session=http, verify=self.verify, timeout=settings.request_timeout)
        self._tokens: Obj = context.setdefault("tokens", {})
        self._key = str(self._plugin.get_cache_id())
        self._lock = threading.Lock()
        self._refusal = ""  # why Keystone has refused the credentials
        if self._plugin.get_cache_id() and self._key in self._tokens:
            self._plugin.set_auth_state(self._tokens[self._key])

    @property
    def token(self) -> str:
        return str(self._access().auth_token)

    @property
    def project_id(self) -> str:
        if project := self._access().project_id:
            return str(project)
        raise InfraError("the credentials name no project; add `project_name` or `project_id`", fatal=True)

    @property
    def roles(self) -> list[str]:
        return list(self._access().role_names)

    def endpoint(self, service_type: str) -> str:
        configured = self._cloud["services"].get(service_type, {})
        if override := configured.get("endpoint"):
            return str(override)
        where = {
            "interface": self._settings.interface or configured.get("interface") or "public",
            "region_name": self._settings.region_name or configured.get("region_name") or None,
        }
        project = self.project_id  # without one there is no catalog
        try:
            return str(self._access().service_catalog.url_for(service_type=service_type, **where))
        except exceptions.CatalogException as error:
            raise InfraError(f"in the catalog of project {project}: {error}", code="no endpoint") from None

    def regions(self, service_type: str) -> dict[str, str | None]:
        """The region of each of the service's endpoints in the catalog."""
        listed = self._access().service_catalog.get_endpoint_data_list(service_type, interface=None)
        return {endpoint.catalog_url: endpoint.region_name for endpoint in listed}

    def with_token(self, send: Callable[[dict[str, str]], Any]) -> Any:
        """The result of `send`, which gets the headers for its request."""
        token, accept = self.token, {"Accept": "application/json"}
        try:
            return send(accept | {"X-Auth-Token": token})
        except InfraError as error:
            if error.status != 401:
                raise
        # The token has expired or been revoked. The request was not carried out, so it is safe to repeat.
        self._discard(token)
        return send(accept | {"X-Auth-Token": self.token})

    def _discard(self, token: str) -> None:
        """The server has refused `token`, so the next request logs in again."""
        with self._lock:
            if self._plugin.auth_ref and self._plugin.auth_ref.auth_token == token:
                self._plugin.invalidate()

    def _access(self) -> Any:
        with self._lock:
            known = self._plugin.auth_ref
            if self._refusal:  # if each thread tried for itself, that could lock the account
                raise InfraError(self._refusal, fatal=True)
            try:
                access = self._link.request(str(self._plugin.auth_url), "signing in", self._sign_in, False)
            except InfraError as error:
                self._refusal = "" if error.failure.is_passing else str(error)
                raise InfraError(str(error), fatal=True) from None
            assert access
            self._secrets.add(str(access.auth_token))
            if access is not known:
                self._tokens[self._key] = self._plugin.get_auth_state()
            return access

    def _sign_in(self) -> Any:
        """Makes no request while the token is good."""
        try:
            return self._plugin.get_access(self._session)
        except (exceptions.ClientException, ValueError, KeyError) as cause:
            raise _explained(cause, str(self._plugin.auth_url)) from None


def _explained(error: Exception, url: str) -> InfraError:
    if isinstance(error, exceptions.Unauthorized):
        return InfraError(f"Keystone at {url} does not accept the credentials (401); check `auth` or `cloud`")
    if isinstance(error, exceptions.SSLError):
        return InfraError(f"TLS with Keystone failed: {error}; `verify` can name a CA file")
    if isinstance(error, exceptions.HttpError) and error.response is not None:
        status = error.response.status_code
        failure = Failure.LOST if status >= 500 or status == 429 else Failure.REFUSED
        return InfraError(f"Keystone at {url} answered {status}: {gist(error.response.text)}", failure)
    if isinstance(error, exceptions.ConnectionError | exceptions.DiscoveryFailure):
        why = gist(str(error).rpartition("] ")[2].rstrip("'\")"))
        return InfraError(f"cannot reach Keystone at {url}: {why}", Failure.LOST)
    if isinstance(error, exceptions.InvalidResponse | ValueError | KeyError):
        return InfraError(f"the reply from {url} is not a token; is that Keystone?", Failure.LOST)
    return InfraError(f"cannot log in to Keystone at {url}: {error}")


def _cloud(settings: OctaviaSettings) -> Obj:
    auth = settings.auth.model_dump(exclude_none=True) if settings.auth else {}
    for key in "domain_name", "domain_id":
        if domain := auth.pop(key, None):  # to Keystone it would be a scope, beside the project
            auth = {f"user_{key}": domain, f"project_{key}": domain} | auth
    inline = {"auth": {}, "verify": True, "services": {}}
    cloud: Obj = _configured(settings) if settings.cloud or not auth else inline
    cloud |= {"auth_type": settings.auth_type or cloud.get("auth_type"), "auth": cloud["auth"] | auth}
    return cloud | ({"verify": settings.verify} if settings.has("verify") else {})


def _configured(settings: OctaviaSettings) -> Obj:
    if not (settings.cloud or {"OS_CLOUD", "OS_AUTH_URL"} & os.environ.keys()):
        raise InfraError("no credentials: set `cloud` or `auth`, or the `OS_*` variables", fatal=True)
    # Importing the SDK takes longer than all the rest of an unchanged run.
    import yaml
    from openstack.config import OpenStackConfig
    from openstack.exceptions import ConfigException

    region: Obj = {"region_name": settings.region_name} if settings.region_name else {}
    try:
        found = OpenStackConfig().get_one(settings.cloud, validate=False, **region)
        services = {
            service_type: {
                "endpoint": found.get_endpoint(service_type),
                "interface": found.get_interface(service_type),
                "region_name": found.get_region_name(service_type),
            }
            for service_type in ("load-balancer", "network", "key-manager")
        }
    except (ConfigException, yaml.YAMLError, exceptions.ClientException) as error:
        raise InfraError(f"clouds.yaml: {error}", fatal=True) from None
    verify, cert = found.get_requests_verify_args()
    config = dict(found.config) | {"services": services}
    # The `OS_*` variables leave a plugin's options beside `auth`, not in it.
    return config | {"auth": config | (config.get("auth") or {}), "verify": verify, "cert": cert}


def _plugin(auth_type: str | None, auth: Obj, secrets: set[str]) -> BaseIdentityPlugin:
    if not auth.get("auth_url"):
        raise InfraError("the credentials lack `auth_url`", fatal=True)
    auth_type = (auth_type or "password").lower()
    if auth_type == "password" and not auth.get("password"):
        if auth.get("application_credential_secret"):
            auth_type = "v3applicationcredential"
        elif auth.get("token"):
            auth_type = "token"
        else:
            raise InfraError("the credentials lack `password` or `application_credential_secret`", fatal=True)
    is_v3 = auth["auth_url"].rstrip("/").endswith("/v3")
    if auth_type in ("password", "token") and is_v3 and not any("default_domain" in key for key in auth):
        auth_type = f"v3{auth_type}"  # which saves asking Keystone for its versions
    elif auth_type == "v3applicationcredential":
        # The credential carries its own scope, and Keystone refuses a second one.
        auth = {key: value for key, value in auth.items() if not key.startswith(SCOPE)}
        auth["auth_url"] = auth["auth_url"].rstrip("/").removesuffix("/v3") + "/v3"
    try:
        loader: Any = loading.get_plugin_loader(auth_type)
        options = [option for option in loader.get_options() if auth.get(option.dest) is not None]
        secrets.update(str(auth[option.dest]) for option in options if option.secret)
        plugin = loader.load_from_options(**{option.dest: auth[option.dest] for option in options})
    except (exceptions.ClientException, TypeError) as error:
        raise InfraError(
            f"the credentials do not suit `auth_type` {auth_type}: {error}", fatal=True
        ) from None
    if not isinstance(plugin, BaseIdentityPlugin):
        raise InfraError(f"`auth_type` {auth_type} does not log in to Keystone", fatal=True)
    return plugin

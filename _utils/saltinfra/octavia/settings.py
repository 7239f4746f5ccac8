"""How to reach an OpenStack cloud."""

from typing import Annotated, Literal

from pydantic import Field

from saltinfra.core.settings import Settings
from saltinfra.core.spec import SECRET, Spec
from saltinfra.core.values import Url


class Auth(Spec):
    aliases = {"tenant_name": "project_name", "tenant_id": "project_id"}

    auth_url: Url | None = None
    """Keystone's address."""
    username: str | None = None
    user_id: str | None = None
    password: Annotated[str | None, SECRET] = None
    user_domain_name: str | None = None
    user_domain_id: str | None = None
    project_name: str | None = None
    project_id: str | None = None
    project_domain_name: str | None = None
    project_domain_id: str | None = None
    domain_name: str | None = None
    """The domain of both the user and the project, where they name none of their own."""
    domain_id: str | None = None
    trust_id: str | None = None
    token: Annotated[str | None, SECRET] = None
    application_credential_id: str | None = None
    application_credential_name: str | None = None
    application_credential_secret: Annotated[str | None, SECRET] = None


class OctaviaSettings(Settings):
    cloud: str | None = None
    """An entry of `clouds.yaml`, which the other settings override. Without it or `auth`, `OS_*` apply."""
    auth: Auth | None = None
    """As in `clouds.yaml`."""
    auth_type: str | None = None
    """A keystoneauth plugin. By default it follows from the secret in `auth`."""
    region_name: str | None = None
    interface: Literal["public", "internal", "admin"] | None = None
    """Which of the catalog's endpoints to use; by default the public ones."""
    service_type: Literal["load-balancer", "network"] = "load-balancer"
    """`network` drives Neutron-LBaaS v2 in place of Octavia."""
    endpoint_override: Url | None = None
    """The load balancing API's address, in place of the catalog's."""
    drain_grace: Annotated[float, Field(ge=0, le=24 * 3600)] = 30
    """Seconds between the drain of a machine's members and its release, under `infra.apply`."""

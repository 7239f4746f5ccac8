"""One call's connections to AWS, for either API."""

from abc import ABC, abstractmethod

from saltinfra.core.once import computed_once
from saltinfra.core.plan import Obj
from saltinfra.core.service import Service, T
from saltinfra.waf.client import GLOBAL_REGION, AwsClient
from saltinfra.waf.settings import AwsSettings


class WafSession(Service[T], ABC):
    settings: AwsSettings

    @property
    @abstractmethod
    def api(self) -> str:
        """botocore's name for the WAF API in use."""

    @property
    @abstractmethod
    def is_regional(self) -> bool:
        """False for CloudFront's ACLs, which AWS keeps in one region."""

    @computed_once
    def client(self) -> AwsClient:
        return self.connect(self.api)

    @computed_once
    def adviser(self) -> AwsClient:
        """For look-ups that a run can do without. Their failures never make it give up on AWS."""
        context: Obj = self.context | {"servers": {}}
        return AwsClient(self.api, self.settings, context, self.secrets, self._region)

    @computed_once
    def cloudfront(self) -> AwsClient:
        return self.connect("cloudfront")

    def server(self) -> dict[str, str]:
        account = self.connect("sts").call("GetCallerIdentity")["Account"]
        scope = "regional" if self.is_regional else "CloudFront"
        return {
            "endpoint": self.client.endpoint,
            "account": account,
            "region": self.client.region,
            "scope": scope,
        }

    def connect(self, api: str) -> AwsClient:
        return AwsClient(api, self.settings, self.context, self.secrets, self._region)

    @property
    def _region(self) -> str | None:
        return None if self.is_regional else GLOBAL_REGION

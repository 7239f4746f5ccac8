"""How to reach an AWS account. Keys come from botocore's usual chain, never from the pillar."""

from saltinfra.core.settings import Settings
from saltinfra.core.spec import Spec, shapes
from saltinfra.core.values import Url


class AwsSettings(Settings):
    advice = dict.fromkeys(
        ("aws_access_key_id", "aws_secret_access_key", "access_key", "secret_key", "keyid", "key"),
        "keys come from the environment, the AWS files or an instance role; `aws_profile` chooses among them",
    )

    region: str | None = None
    """Default: the region of the environment or of the AWS profile."""
    aws_profile: str | None = None
    """A profile of the AWS configuration files."""
    role_arn: str | None = None
    """A role to assume."""
    endpoint_url: Url | None = None
    """One address for all AWS calls, STS and CloudFront included, as an emulator has."""


def collection_keys(tree: type[Spec]) -> list[str]:
    """The keys that `with_collections` has added to a tree, for the checks that span its collections."""
    return [key for key, shape in shapes(tree).items() if shape.holds_entries]

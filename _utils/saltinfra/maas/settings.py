"""How to reach a MAAS region."""

import re
from collections.abc import Iterator
from typing import Annotated

from saltinfra.core.plan import Path
from saltinfra.core.settings import Settings
from saltinfra.core.spec import SECRET
from saltinfra.core.values import Seconds, Url


class MaasSettings(Settings):
    advice = dict.fromkeys(("api_key", "apikey", "key", "api_token"), "the API key goes under `token`")

    url: Url = "http://localhost:5240/MAAS"
    """The region's address. Redirects are not followed. Also the flat key `maas.url`."""
    token: Annotated[str | None, SECRET] = None
    """An API key, `consumer:token:secret`. Also the flat key `maas.token`."""
    token_file: str = "/var/lib/maas/.maas_credentials"
    """Without `token`: a file whose last line is the key."""
    provision: bool = True
    """When false, enlisting, commissioning, deploying and releasing are only reported, as drift."""
    wait_timeout: Seconds = 3600
    """Seconds to wait for one commissioning, deployment, release or import."""

    def problems(self) -> Iterator[tuple[Path, str]]:
        yield from super().problems()
        if page := re.match(r"(.*?/MAAS)/(r|l|#|docs|accounts)(/|$)", self.url):
            yield ("url",), f"is a page of MAAS's web interface; did you mean {page[1]}?"

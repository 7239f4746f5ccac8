"""Shows a plan, or what an apply did, for a person to review.

It is the default for `infra.*`, and works for each service's `plan` and `apply`.

CLI Example::

    salt-call maasng.plan --out=plan
"""

from typing import TYPE_CHECKING, Any

from salt.utils.color import get_colors

from saltinfra.boundary.plan_output.render import render

if TYPE_CHECKING:
    __opts__: dict[str, Any] = {}


def output(data: Any, **kwargs: Any) -> str:
    colours = get_colors(__opts__.get("color"), __opts__.get("color_theme"))
    return "\n".join(
        f"{colours[colour]}{text}{colours['ENDC']}" if colour else text for text, colour in render(data)
    )

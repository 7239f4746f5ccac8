"""`maasng.validate`, which also checks the address pool."""

from saltinfra.boundary.salt_call import SaltCall
from saltinfra.core.plan import Obj
from saltinfra.core.report import Report
from saltinfra.maas.pool.spec import read_pool


def validate_with_pool(call: SaltCall) -> Obj:
    """All that the pillar declares for MAAS: the tree, and the pool beside it."""
    call.expect_no_more()
    pool, found = read_pool(call), Report(test=True)
    for event in [*pool.errors, *(pool.warnings if call.pillar("address_pool") else ())]:
        found.add(event)
    of_tree = call.operations.validate(call.tree)
    reports = [of_tree if call.pillar("address_pool") else call.warn_if_empty(of_tree), found.as_data()]
    said = {key: [record for report in reports for record in report[key]] for key in ("errors", "warnings")}
    return {"result": not said["errors"], **said}

"""Octavia's schema on SQLite, and the writes that its API does not offer."""

import uuid
from typing import Any
from unittest import mock

import sqlalchemy
from octavia.common import constants
from octavia.db import api, base_models, models
from sqlalchemy.orm import RelationshipProperty

from sandbox.openstack.neutron import NETWORK_ID, SUBNET_ID

LOOKUP_TABLES = {
    models.ProvisioningStatus: constants.SUPPORTED_PROVISIONING_STATUSES,
    models.OperatingStatus: constants.SUPPORTED_OPERATING_STATUSES,
    models.Protocol: constants.SUPPORTED_PROTOCOLS,
    models.Algorithm: constants.SUPPORTED_LB_ALGORITHMS,
    models.HealthMonitorType: constants.SUPPORTED_HEALTH_MONITOR_TYPES,
    models.SessionPersistenceType: constants.SUPPORTED_SP_TYPES,
    models.AmphoraRoles: constants.SUPPORTED_AMPHORA_ROLES,
    models.LBTopology: constants.SUPPORTED_LB_TOPOLOGIES,
    models.VRRPAuthMethod: constants.SUPPORTED_VRRP_AUTH,
    models.L7RuleType: constants.SUPPORTED_L7RULE_TYPES,
    models.L7RuleCompareType: constants.SUPPORTED_L7RULE_COMPARE_TYPES,
    models.L7PolicyAction: constants.SUPPORTED_L7POLICY_ACTIONS,
    models.ClientAuthenticationMode: constants.SUPPORTED_CLIENT_AUTH_MODES,
}
WITH_STATUS = ("LoadBalancer", "Listener", "Pool", "Member", "HealthMonitor", "L7Policy", "L7Rule")


def _pooled_engine() -> Any:
    """oslo.db would open the file, parse its schema and prepare each query anew for every session."""
    create_engine = sqlalchemy.create_engine

    def pooled(url: Any, **options: Any) -> Any:
        options |= {"poolclass": sqlalchemy.QueuePool, "max_overflow": -1, "pool_use_lifo": True}
        options["connect_args"] |= {"check_same_thread": False, "cached_statements": 2000}
        return create_engine(url, **options, query_cache_size=5000)

    with mock.patch.object(sqlalchemy, "create_engine", pooled):
        engine = api.get_engine()
    # A session that was never closed leaves oslo.db's mark behind, and the next one would get no BEGIN.
    sqlalchemy.event.listen(
        engine, "checkout", lambda _db, record, _: record.info.pop("in_transaction", None)
    )
    return engine


def load_by_ids() -> None:
    """Where Octavia loads related rows by a subquery, load them by their ids. Call it before the first query.

    SQLAlchemy builds each subquery anew, which would take a third of Octavia's time. The rows are the same.
    Neither query has an ORDER BY, so the order of tags and of `allowed_cidrs` is the database's choice.
    """
    strategies = RelationshipProperty._all_strategies[RelationshipProperty]
    strategies[(("lazy", "subquery"),)] = strategies[(("lazy", "selectin"),)]


def create() -> None:
    engine = _pooled_engine()
    connection = engine.raw_connection()
    connection.execute("PRAGMA journal_mode=WAL")
    connection.close()
    for table in base_models.BASE.metadata.tables.values():
        # MySQL indexes foreign keys by itself. Without that, each new object would slow all queries.
        for column in {key.parent for key in table.foreign_keys if key.column.name == "id"}:
            sqlalchemy.Index(f"sandbox_{table.name}_{column.name}", column)
    base_models.BASE.metadata.create_all(engine)
    with api.session().begin() as session:
        session.add_all(table(name=name) for table, names in LOOKUP_TABLES.items() for name in set(names))
        # Deleting a flavor or a zone points the load balancers that had it at these.
        nil = constants.NIL_UUID
        profile = {"id": nil, "name": "DELETED-PLACEHOLDER", "provider_name": "DELETED"}
        session.add(models.FlavorProfile(**profile, flavor_data="{}"))
        session.add(models.AvailabilityZoneProfile(**profile, availability_zone_data="{}"))
        session.flush()
        session.add(models.Flavor(id=nil, name=profile["name"], enabled=False, flavor_profile_id=nil))
        session.add(models.AvailabilityZone(name=nil, enabled=False, availability_zone_profile_id=nil))


def provisioning_status(id: str) -> str:
    with api.session().begin() as session:
        return str(session.query(models.LoadBalancer.provisioning_status).filter_by(id=id).one()[0])


def set_status(id: str, provisioning: str | None, operating: str | None) -> None:
    given = {"provisioning_status": provisioning, "operating_status": operating}
    values = {column: value for column, value in given.items() if value}
    with api.session().begin() as session:
        if not any(
            session.query(getattr(models, kind)).filter_by(id=id).update(values) for kind in WITH_STATUS
        ):
            raise LookupError(f"No object has the id {id}")


def add_bare_load_balancers(project_id: str, count: int) -> None:
    fields = {"project_id": project_id, "provider": "amphora", "topology": "SINGLE", "enabled": True}
    fields |= {"provisioning_status": "ACTIVE", "operating_status": "ONLINE"}
    with api.session().begin() as session:
        for number in range(count):
            vip = models.Vip(
                ip_address=f"10.0.{128 + number // 256}.{number % 256}",
                subnet_id=SUBNET_ID,
                network_id=NETWORK_ID,
                port_id=str(uuid.uuid4()),
            )
            session.add(models.LoadBalancer(id=str(uuid.uuid4()), name=f"bare-{number}", vip=vip, **fields))

"""The WAFv2 workload for OpenTofu's AWS provider, one resource for each IP set and web ACL."""

import json
import subprocess
from pathlib import Path

from benchmarks.workloads import Obj
from sandbox.process import ROOT, offline_environ

PREFIX = ROOT / ".venv-opentofu"


def named(name: str) -> Obj:
    visibility = {"cloudwatch_metrics_enabled": True, "sampled_requests_enabled": True, "metric_name": name}
    return {"name": f"tofu-{name}", "visibility_config": [visibility]}


def rule(name: str, entry: Obj) -> Obj:
    ip_set = entry["statement"]["ip_set_reference_statement"]["name"]
    statement = {"ip_set_reference_statement": [{"arn": f"${{aws_wafv2_ip_set.{ip_set}.arn}}"}]}
    return named(name) | {
        "priority": entry["priority"],
        "action": [{"block": [{}]}],
        "statement": [statement],
    }


def configuration(settings: Obj, tree: Obj) -> Obj:
    provider = {
        "region": settings["region"],
        "endpoints": [dict.fromkeys(("wafv2", "sts", "iam"), settings["endpoint_url"])],
        "skip_credentials_validation": True,
        "skip_metadata_api_check": True,
        "skip_requesting_account_id": True,
    }
    regional = {"scope": "REGIONAL"}
    ip_sets = {
        name: regional | entry | {"name": f"tofu-{name}", "ip_address_version": "IPV4"}
        for name, entry in tree["ip_sets"].items()
    }
    allowing: Obj = regional | {"default_action": [{"allow": [{}]}]}
    acls = {
        name: allowing | named(name) | {"rule": [rule(*pair) for pair in entry["rules"].items()]}
        for name, entry in tree["web_acls"].items()
    }
    return {
        "terraform": {"required_providers": {"aws": {"source": "registry.terraform.io/hashicorp/aws"}}},
        "provider": {"aws": provider},
        "resource": {"aws_wafv2_ip_set": ip_sets, "aws_wafv2_web_acl": acls},
    }


def command(folder: Path, key: str, settings: Obj, pillar: Obj) -> list[str]:
    """Builds a copy of the workload for OpenTofu's state file. The command fails unless its plan is empty."""
    (folder / "main.tf.json").write_text(json.dumps(configuration(settings, pillar[key])))
    tofu = [str(PREFIX / "bin/tofu"), f"-chdir={folder}"]
    for step in (["init", f"-plugin-dir={PREFIX / 'plugins'}"], ["apply", "-auto-approve"]):
        subprocess.run([*tofu, *step], env=offline_environ(), stdout=subprocess.DEVNULL, check=True)
    return [*tofu, "plan", "-detailed-exitcode"]

"""Has cloud-init's own code take in user data and vendor data, as at a first boot. It runs no module.

Reads `{"vendor": text, "cases": [text, ...]}`, and prints the merged configuration and scripts of each case.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from cloudinit import handlers, helpers, settings, stages, user_data
from cloudinit.config.schema import get_schema, validate_cloudconfig_schema


def first_boot(folder, user, vendor):
    paths = helpers.Paths(
        {"cloud_dir": str(folder), "run_dir": str(folder)}, SimpleNamespace(get_instance_id=lambda: "a")
    )
    (instance := Path(paths.get_ipath())).mkdir(parents=True)
    Path(paths.instance_link).symlink_to(instance)
    Path(paths.get_runpath("instance_data_sensitive")).write_text('{"v1": {"local_hostname": "web"}}')
    init = SimpleNamespace(paths=paths, datasource=None)
    for text, options in (
        (user, {}),
        (vendor, {"script_path": "vendor_scripts", "cloud_config_path": "vendor_cloud_config"}),
    ):
        known, chosen = helpers.ContentHandlers(), stages.Init._default_handlers(init, options)
        for handler in chosen:
            known.register(handler)
            handlers.call_begin(handler, None, settings.PER_INSTANCE)
        state = {"handlers": known, "data": None, "frequency": settings.PER_INSTANCE, "excluded": []}
        handlers.walk(user_data.UserDataProcessor(paths).process(text), handlers.walker_callback, state)
        for handler in chosen:
            handlers.call_end(handler, None, settings.PER_INSTANCE)
    config = helpers.ConfigMerger(paths).cfg
    validate_cloudconfig_schema(config, get_schema(), strict=True)
    scripts = sorted(file for file in instance.glob("scripts/*") if file.is_file())
    return {"config": config, "scripts": [[file.name, file.read_text("utf-8")] for file in scripts]}


if __name__ == "__main__":
    given = json.load(sys.stdin)
    folders = (Path(sys.argv[1], str(number)) for number in range(len(given["cases"])))
    json.dump(
        [first_boot(*case, given["vendor"]) for case in zip(folders, given["cases"], strict=True)], sys.stdout
    )

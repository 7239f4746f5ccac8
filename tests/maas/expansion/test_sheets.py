"""`machines_from`."""

import json

import pytest

from saltinfra.maas.expansion.sheet import MAX_BYTES, MAX_ROWS

HEADER = "Hostname,Role,Asset tag,PXE MAC,Note\n"
SHEET = HEADER + "r1,web,Aé1,00:00:5e:00:53:01,\nr2,web,A2,00:00:5e:00:53:02,Spare\n"
COLUMNS = {"Hostname": "name", "Role": "template", "PXE MAC": "pxe_interface_mac", "Note": "description"}
HELD = {"r1": ("Web", "00:00:5e:00:53:01"), "r2": ("Spare", "00:00:5e:00:53:02")}


@pytest.fixture
def rack(tmp_path):
    """Writes the sheet, and returns a tree that reads it."""

    def write(text=SHEET, columns=COLUMNS, **region):
        file = tmp_path / "rack.csv"
        if text is not None:
            file.write_bytes(text if isinstance(text, bytes) else text.encode())
        source = {"csv": str(file)} | ({"columns": columns} if columns else {})
        templates = {"web": {"power_type": "manual", "description": "Web"}}
        return {"region": {"machine_templates": templates, "machines_from": source, **region}}

    return write


def held(maas):
    machines = maas.get("machines/")
    return {it["hostname"]: (it["description"], it["boot_interface"]["mac_address"]) for it in machines}


def refusal(region, tree):
    text = "\n".join(region.refused(tree).values())
    assert region.tap.requests == []
    return text


def test_an_entry_is_merged_over_its_row_and_an_empty_cell_is_omitted(region, maas, rack):
    region.converge(rack(machines={"r2": {"description": "Own"}}))
    assert held(maas) == HELD | {"r2": ("Own", "00:00:5e:00:53:02")}


def test_a_sheet_as_spreadsheets_save_it_gives_the_same_machines(region, maas, rack):
    expected = region.plan(rack())
    for saved in (
        SHEET.replace("\n", "\r\n").encode("utf-8-sig"),
        SHEET.replace("\n", "\r"),
        SHEET.replace(",", ";").encode("cp1252"),
        SHEET.replace(",", "\t").encode("utf-16"),
        SHEET.replace(",", " , "),
        SHEET.replace("\n", "\n,,,,\n\n"),
        SHEET.replace(",\n", "\n"),
        SHEET.replace("web", "Web"),
        SHEET.replace("PXE MAC", '"pxe\nmac"').replace("Hostname", "HOSTNAME"),
        '"Rack 7", hall 2\nHostname;see below\n\n' + SHEET.replace(",", ";") + HEADER.replace(",", ";"),
    ):
        assert region.plan(rack(saved)) == expected, saved
    region.converge(rack(saved))
    assert held(maas) == HELD


def test_without_columns_the_headings_are_the_keys(region, maas, rack):
    text = SHEET.replace(HEADER, "Name,Rack 7\nNAME,Template,,PXE interface MAC,Description\n")
    assert "row 3, column C: has a value, and no heading" in refusal(region, rack(text, None))
    region.converge(rack(text.replace("Aé1", "").replace("A2", ""), None))
    assert held(maas) == HELD


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("R1,web,,00:00:5e:00:53:03,", "row 4, column A (Hostname): `R1` is in row 2 too"),
        ("r3,web,,00-00-5E-00-53-01,", "rack.csv, row 4, column D (PXE MAC))"),
        ("r3,web,,5.25E+11,", "row 4, column D (PXE MAC): '5.25E+11' looks like text that a spreadsheet"),
        ("r3,web,,5005301,", "rack.csv, row 4, column D (PXE MAC))"),
        ("1-Jul,web,,,", "row 4, column A (Hostname): '1-Jul' looks like"),
        ("r3,web,,,#REF!", "row 4, column E (Note): '#REF!' is a spreadsheet's error mark"),
        ("r3,wbe,,,", "rack.csv, row 4, column B (Role))"),
        ("r3,web,,,**********", "row 4, column E (Note): is masked"),
        (",web,,,", "row 4, column A (Hostname): is empty"),
        ("Total: 2,,,,", "row 4, column A (Hostname): is not a hostname"),
        ("r3,web,,,one,two", "row 4 has 6 cells, and the header has 5"),
        ('r3,web,"A3,,\nr4,web,,,', "row 4 is not valid CSV"),
        ('r3,web,",,\nr4,web,",,', "row 4 has a stray quote"),
        ("r3,web,,,Caf\udce9", "row 4, column E (Note): is not UTF-8"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(region, rack, row, message):
    assert message in refusal(region, rack((SHEET + row).encode(errors="surrogateescape")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "is not a file"),
        ("", "is empty"),
        ("\ufeff,,,\r\n", "is empty"),
        (HEADER + ",,A1,,\n", "has a header and no machines"),
        (SHEET.replace(HEADER, ""), "has no column `Hostname`"),
        (SHEET.replace("Asset tag", "Role"), "has `template` twice, in column B (Role) and column C"),
        (b"PK\x03\x04\x00\xff", "it should be a CSV file"),
        pytest.param(SHEET + "\n" * MAX_BYTES, "larger than the limit of 5,000,000 bytes", id="large"),
        pytest.param(HEADER + "".join(f"m{n}\n" for n in range(MAX_ROWS + 1)), "10,000 rows", id="long"),
    ],
)
def test_a_file_that_cannot_be_used_removes_nothing(region, maas, rack, text, message):
    maas.seed_machine("r1")
    assert message in refusal(region, rack(text, machines={}, prune=["machines"]))


def test_an_empty_jinja_loop_beside_or_for_a_sheet_removes_nothing(region, rack):
    assert "is empty" in refusal(region, rack(machines=None, prune=["machines"]))
    assert "should be a mapping" in refusal(region, rack(machines="", prune=["machines"]))
    assert "is required" in refusal(region, rack(machines={}, machines_from=None, prune=["machines"]))


@pytest.mark.parametrize(
    "rows",
    [
        "r1,5.25E+11,",
        "r1,hunter2,5.25E+11",
        "r1,hunter,2hunter,",
        "r1hunter2,",
        'r1,"hunter2,',
        "r1,hunter2,hunter2",
        "r1,hunter2,\nr1,hunter2,",
    ],
)
def test_no_cell_of_a_secret_column_reaches_a_message(region, rack, rows, caplog):
    tree = rack(f"name,power_parameters:power_pass,pxe_interface_mac\n{rows}\n", None)
    said = refusal(region, tree) + caplog.text
    assert "hunter" not in said
    assert ("5.25E+11" in said) == rows.endswith("5.25E+11")


def test_a_secret_cell_reaches_maas_and_no_result(region, maas, rack):
    keys = ",".join(f"power_parameters:power_{key}" for key in ("type", "address", "user", "pass"))
    report = region.converge(rack(f"name,{keys}\nr1,ipmi,198.51.100.1,admin,hunter2\n", None))
    assert "hunter2" not in json.dumps(report)
    (machine,) = maas.get("machines/")
    assert maas.get(f"machines/{machine['system_id']}/", op="power_parameters")["power_pass"] == "hunter2"


def test_only_selects_a_row_in_a_profile(salt, maas, rack):
    salt.pillar = {"dc2": maas.settings | rack()}
    assert salt.call("maasng.apply", profile="dc2", only="dc2:region:machines:r2")["errors"] == []
    assert held(maas) == {"r2": HELD["r2"]}


def test_the_old_pipeline_sees_the_rows(salt, maas, rack):
    salt.pillar = {"maas": maas.settings | rack()}
    assert salt.call("maas.process_machines")["success"] == ["r1", "r2"]
    salt.call("maas.wait_for_machine_status", req_status="Ready")
    assert salt.call("maas.machines_status")["summary"] == {"Ready": 2}
    assert held(maas) == HELD


def test_a_saved_plan_is_bound_to_the_rows(salt, maas, rack, tmp_path):
    salt.pillar, file = {"maas": maas.settings | rack()}, str(tmp_path / "site.plan")
    assert salt.call("infra.validate")["result"]
    assert salt.call("infra.plan", save=file)["errors"] == []
    rack(SHEET.replace("Spare", "Changed"))
    assert salt.call("infra.apply", plan=file)["result"] is False
    assert maas.tap.writes == []
    rack()
    assert salt.call("infra.apply", plan=file)["errors"] == []
    assert held(maas) == HELD


@pytest.mark.slow
def test_a_sheet_that_left_the_file_roots_is_not_read_from_salts_cache(salt_master, maas, rack):
    tree = rack(machines_from={"csv": "salt://rack.csv", "columns": COLUMNS})
    master = salt_master(["a"])
    master.set_pillar({"maas": maas.settings | tree | {"prune": ["machines"]}})
    (master.states / "rack.csv").write_text(SHEET, encoding="utf-8")
    assert master.minions["a"].call("state.apply", "maas").code == 0
    assert held(maas) == HELD
    (master.states / "rack.csv").unlink()
    refused = master.minions["a"].call("infra.apply")
    assert (refused.code, held(maas)) == (1, HELD)
    assert "salt://rack.csv is not in the file roots" in refused.stdout

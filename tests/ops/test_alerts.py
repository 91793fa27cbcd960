import re
import subprocess

import yaml

from generate import ROOT

FOLDER = ROOT / "ops" / "prometheus"
GROUPS = yaml.safe_load((FOLDER / "rules.yaml").read_text())["groups"]
ALERTS = [rule for group in GROUPS for rule in group["rules"] if "alert" in rule]


def test_promtool_accepts_the_configuration_and_passes_the_rules_tests(program):
    for arguments in (
        ["check", "config", "--lint-fatal", "prometheus.yaml"],
        ["test", "rules", "rules_test.yaml"],
    ):
        done = subprocess.run(
            [program("promtool"), *arguments], cwd=FOLDER, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_in_a_test():
    fired = re.findall(r'alertname="(\w+)"', (FOLDER / "rules_test.yaml").read_text())
    assert set(fired) == {rule["alert"] for rule in ALERTS}


def test_each_alert_links_to_a_runbook_entry_of_its_own():
    runbook = (ROOT / "docs/reference/alerts.md").read_text()
    anchors = [title.lower().replace(" ", "-") for title in re.findall("(?m)^## (.*)", runbook)]
    links = [rule["annotations"]["runbook"] for rule in ALERTS]
    assert links == [f"docs/reference/alerts.md#{anchor}" for anchor in anchors]

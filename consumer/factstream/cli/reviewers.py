"""List, add or remove those who may review in the monitor.

`add NAME` prints that reviewer's sign-in link, which is shown only once. Adding a name again
replaces its link. A running monitor follows each change at once.
"""

import argparse

from factstream.cli.terminal import printable, report, stdout
from factstream.monitor.reviewers import Reviewers
from factstream.monitor.settings import MonitorPageSettings, page_address, sign_in_link
from factstream.runtime.errors import FactstreamError


class Settings(MonitorPageSettings):
    pass


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=["list", "add", "remove"],
        default="list",
        help="(default: list)",
    )
    parser.add_argument("name", nargs="?", metavar="NAME", help="as their reviews will be signed")
    parser.add_argument(
        "--url", help="the monitor's address as the reviewer reaches it, such as through a proxy"
    )


async def run(settings: Settings, arguments: argparse.Namespace) -> int:
    reviewers, name = Reviewers(settings.reviewers_file), arguments.name
    if arguments.action == "list":
        for listed in (names := reviewers.names()):
            stdout.print(printable(listed), soft_wrap=True)
        if not names:
            report(f"{reviewers.path} has no reviewers. Run 'factstream reviewers add NAME'.")
    elif name is None:
        raise FactstreamError(f"name the reviewer: factstream reviewers {arguments.action} NAME")
    elif arguments.action == "remove":
        reviewers.remove(name)
        report(f"{name} can no longer sign in. Their reviews stay.")
    else:
        url = arguments.url or page_address(settings.monitor_host, settings.monitor_port)
        if not url.startswith(("http://", "https://")):
            raise FactstreamError("--url must start with http:// or https://.")
        replaced = " Their earlier one no longer works." * (name in reviewers.names())
        link = sign_in_link(url, reviewers.add(name))
        report(f"This link signs {name} in. Send it as you would a password.{replaced}")
        stdout.print(link, soft_wrap=True)
    return 0

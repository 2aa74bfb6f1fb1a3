"""What `generate` and `judge` share: the options that name a served model."""

import os
from typing import Any

import click

from evalsite.cli.options import together
from evalsite.errors import InputError
from generators.endpoint.server import (
    CONCURRENCY,
    MAX_CONCURRENCY,
    MOST_PRICE,
    Server,
    check_address,
    check_key,
)

SERVED = ("endpoint", "concurrency", "price")
# Not an option, which other users could see. Not OPENAI_API_KEY, which is meant for one host.
KEY_VARIABLE = "EVALSITE_API_KEY"

served_options = together(
    click.option("--endpoint", metavar="URL", help=f"Where it is served. Key: ${KEY_VARIABLE}."),
    click.option(
        "--concurrency",
        type=click.IntRange(1, MAX_CONCURRENCY),
        help=f"Requests to the endpoint at once.  [default: {CONCURRENCY}]",
    ),
    click.option(
        "--price",
        type=(click.FloatRange(0, MOST_PRICE), click.FloatRange(0, MOST_PRICE)),
        metavar="INPUT OUTPUT",
        help="The endpoint's prices for a million input and output tokens.",
    ),
)


def server_from(model: str, options: dict[str, Any]) -> Server | None:
    if options["endpoint"] is None:
        for name in filter(options.get, ["concurrency", "price"]):
            raise InputError(f"--{name} is for a served model. Give its --endpoint too.")
        return None
    address, key = check_address(options["endpoint"]), os.environ.get(KEY_VARIABLE, "")
    concurrency = options["concurrency"] or CONCURRENCY
    return Server(address, address, model, check_key(key), concurrency, prices=options["price"])

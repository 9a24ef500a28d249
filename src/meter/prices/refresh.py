#!/usr/bin/env python3
"""Rewrite the three tables from the genai-prices, LiteLLM and pi-ai packages.

usage: pip install --upgrade genai-prices && pip install --upgrade --no-deps litellm
       npm install --prefix DIR @earendil-works/pi-ai
       src/meter/prices/refresh.py DIR/node_modules/@earendil-works/pi-ai

No code of LiteLLM or pi-ai is run: only their tables are read.
"""

import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from genai_prices.data import providers

# A model that several of them sell gets the price of the first.
MAKERS = ["anthropic", "openai", "google", "x-ai", "deepseek", "mistral", "moonshotai", "zai", "minimax", "meta"]
LITELLM_MAKERS = [
    "anthropic",
    "openai",
    "gemini",
    "xai",
    "deepseek",
    "mistral",
    "moonshot",
    "zai",
    "minimax",
    "dashscope",
]
RATES = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"]
LITELLM_RATES = [
    "input_cost_per_token",
    "output_cost_per_token",
    "cache_read_input_token_cost",
    "cache_creation_input_token_cost",
    "cache_creation_input_token_cost_above_1hr",
]
# As in mod.rs. A price that changes at another size changes at the next of these.
TIERS = [0, 100_000, 128_000, 199_999, 200_000, 272_000, 512_000]
# Routers and aliases, which stand for no one model.
NOT_MODELS = {"auto", "default", "free", "router", "unknown", "chat", "model"}
PRICE_COLUMNS = "model,since,context_above,input,output,cache_read,cache_write,cache_write_1h"

Table = dict[str, list[str]]
Entry = dict[str, Any]


def key(name: str) -> str:
    """The name as spelling.rs looks it up: without its reseller, and with dashes for dots."""
    name = name.lower().rsplit("/", 1)[-1]
    name = re.sub(r"^(us|us-gov|eu|apac|au|jp|ca|in|global)\.", "", name)
    return re.sub(r"\.|(?<=\d)p(?=\d)", "-", name)


def is_model(name: str) -> bool:
    return bool(re.fullmatch(r"[\w:-]*\w", name)) and name not in NOT_MODELS


def number(value: Decimal) -> str:
    return f"{round(value, 6).normalize():f}"


def spellings(clause: Any) -> Iterator[str]:
    for part in getattr(clause, "or_", []) + getattr(clause, "and_", []):
        yield from spellings(part)
    for kind in ("equals", "starts_with", "contains"):
        if name := getattr(clause, kind, None):
            yield name.lower()


def rate(price: Any, above: int) -> str:
    if hasattr(price, "tiers"):
        price = [price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1]
    return "" if price is None else number(Decimal(price))


def next_tier(size: float) -> int:
    return next((tier for tier in TIERS if tier >= size), TIERS[-1])


def genai_rows(model: Any) -> list[str]:
    """Oldest price first, and within it the shortest context first; none if a day's price is not one price."""
    dated = (
        [(p.constraint, p.prices) for p in model.prices] if isinstance(model.prices, list) else [(None, model.prices)]
    )
    found = []
    for constraint, prices in dated:
        rates = [getattr(prices, name, None) for name in RATES]
        if None in rates[:2] or (constraint and not hasattr(constraint, "start_date")):
            return []
        since = str(constraint.start_date) if constraint else ""
        for above in sorted({0} | {next_tier(tier.start) for price in rates for tier in getattr(price, "tiers", [])}):
            found.append(",".join([since, str(above), *(rate(price, above) for price in rates)]))
    return found


def litellm_rows(entry: Entry) -> list[str]:
    """Shortest context first. A rate of zero for the cache means that none is listed."""
    tiers = {next_tier(tier["range"][0]): tier for tier in entry.get("tiered_pricing", []) if "range" in tier} or {
        0: entry
    }
    for field in entry:
        if size := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", field):
            tiers[next_tier(int(size[2]) * 1000)] = {
                name: entry.get(name + size[1], entry.get(name)) for name in LITELLM_RATES
            }
    found = []
    for above, tier in sorted(tiers.items()):
        rates = [number(Decimal(str(tier[name])) * 1_000_000) if tier.get(name) else "" for name in LITELLM_RATES]
        if "" in rates[:2]:
            return []
        found.append(",".join(["", str(above), *rates]))
    return found


def makers_table(litellm: dict[str, Entry]) -> Table:
    table: Table = {}
    for maker in MAKERS:
        provider = next(p for p in providers if p.id == maker)
        for model in provider.models:
            for name in sorted({model.id.lower(), *spellings(model.match)}):
                resold = maker == "google" and not name.startswith("gem")
                if (
                    "/" not in name
                    and provider.find_model(name) is model
                    and not resold
                    and (rows := genai_rows(model))
                ):
                    table.setdefault(key(name), rows)
    for maker in LITELLM_MAKERS:
        for name, entry in litellm.items():
            resold = maker == "dashscope" and not key(name).startswith("qw")
            # A dated name must not hide the fuller history of the plain one.
            is_listed = re.sub(r"-(\d{8}|\d{4}-\d\d-\d\d|latest)$", "", key(name)) in table
            if (
                entry.get("litellm_provider") == maker
                and not resold
                and not is_listed
                and (rows := litellm_rows(entry))
            ):
                table.setdefault(key(name), rows)
    return table


def pi_rows(model: Entry) -> list[str]:
    rates = [model["cost"].get(name, 0) for name in ("input", "output", "cacheRead", "cacheWrite")]
    cells = [number(Decimal(str(rate))) if rate > 0 else "" for rate in rates]
    return [] if "" in cells[:2] else [",".join(["", "0", *cells, ""])]


def middle_prices(offers: list[tuple[str, list[str]]]) -> Table:
    """For each model, the middle one of the prices at which it is sold."""

    def dearness(rows: list[str]) -> Decimal:
        return sum(map(Decimal, rows[0].split(",")[2:4]), Decimal())

    paid: dict[str, list[list[str]]] = defaultdict(list)
    for name, rows in offers:
        if rows and dearness(rows) > 0 and not name.endswith("free"):
            paid[key(name)].append(rows)
    return {
        name: sorted(prices, key=lambda rows: (dearness(rows), rows))[len(prices) // 2] for name, prices in paid.items()
    }


def with_hourly_cache(row: str) -> str:
    """Anthropic charges twice the input rate for a write that is kept an hour, which resellers seldom list."""
    cells = row.split(",")
    return ",".join([*cells[:-1], cells[-1] or number(2 * Decimal(cells[2]))])


def resellers_table(litellm: dict[str, Entry], pi: list[Entry], makers: Table) -> Table:
    """The models that no maker lists. Pi's catalogues only fill the gaps, since they have no tiers or dates."""
    offers = [(model.id, genai_rows(model)) for provider in providers for model in provider.models]
    offers += [(name, litellm_rows(entry)) for name, entry in litellm.items()]
    table = middle_prices([(model["id"], pi_rows(model)) for model in pi]) | middle_prices(offers)
    return {
        name: [with_hourly_cache(row) for row in rows] if name.startswith("claude") else rows
        for name, rows in table.items()
        if name not in makers
    }


def factors_table(litellm: dict[str, Entry]) -> Table:
    """What a model's price is multiplied by under each condition."""
    factors: dict[str, dict[str, float]] = defaultdict(dict)
    for name, entry in litellm.items():
        standard = entry.get("input_cost_per_token")
        if standard and entry.get("litellm_provider") in ("anthropic", "openai"):
            for tier in ("priority", "flex", "ultrafast"):
                if price := entry.get(f"input_cost_per_token_{tier}"):
                    factors[key(name)][tier] = price / standard
            for condition, factor in entry.get("provider_specific_entry", {}).items():
                if condition in ("us", "fast"):
                    factors[key(name)][condition] = factor
        if standard and (
            regional := re.fullmatch(r"(us|us-gov|eu|apac|au|jp)\.((?:anthropic|openai)\.(.+?)(-v\d(:\d)?)?)", name)
        ):
            everywhere = litellm.get(f"global.{regional[2]}", {}).get("input_cost_per_token")
            if everywhere and everywhere != standard:
                condition = "government" if regional[1] == "us-gov" else "regional"
                factors[key(re.sub(r"-\d{8}$", "", regional[3]))].setdefault(condition, standard / everywhere)
    return {
        name: [f"{condition},{round(factor, 4):g}" for condition, factor in sorted(own.items())]
        for name, own in factors.items()
    }


def write(file: str, sources: str, columns: str, table: Table) -> None:
    """Sorted by name, as table.rs needs."""
    lines = [
        f"# From {sources}; see NOTICE.",
        columns,
        *(f"{name},{row}" for name in sorted(table) if is_model(name) for row in table[name]),
    ]
    Path(__file__).with_name(file).write_text("\n".join(lines) + "\n")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    pi_package = Path(sys.argv[1])
    catalogues = [json.loads(file.read_text()) for file in sorted(pi_package.glob("dist/providers/data/[!.]*.json"))]
    pi = [model for catalogue in catalogues for models in catalogue.values() for model in models.values()]
    pi_version = json.loads((pi_package / "package.json").read_text())["version"]

    source = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    entries: dict[str, Entry] = json.loads(source.read_text())
    litellm = {name: entry for name, entry in entries.items() if entry.get("mode") in ("chat", "responses")}

    sources = f"genai-prices {version('genai-prices')}, LiteLLM {version('litellm')} and pi-ai {pi_version}"
    makers = makers_table(litellm)
    write("makers.csv", sources, PRICE_COLUMNS, makers)
    write("resellers.csv", sources, PRICE_COLUMNS, resellers_table(litellm, pi, makers))
    write("factors.csv", sources, "model,condition,factor", factors_table(litellm))


if __name__ == "__main__":
    main()

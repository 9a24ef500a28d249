#!/usr/bin/env python3
"""Rewrite table.csv from the genai-prices package.

usage: pip install --upgrade genai-prices && src/meter/prices/refresh.py
"""

import re
from collections.abc import Iterator
from decimal import Decimal
from importlib.metadata import version
from pathlib import Path
from typing import Any

from genai_prices.data import providers

# A model that several of them sell gets the price of the first.
MAKERS = ["anthropic", "openai", "google", "x-ai", "deepseek", "mistral", "moonshotai", "zai", "minimax"]
RATES = ["input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok", "cache_write_1h_mtok"]


def spellings(clause: Any) -> Iterator[str]:
    for part in getattr(clause, "or_", []) + getattr(clause, "and_", []):
        yield from spellings(part)
    for kind in ("equals", "starts_with", "contains"):
        if name := getattr(clause, kind, None):
            yield name.lower()


def rate(price: Any, above: int) -> str:
    if hasattr(price, "tiers"):
        price = [price.base, *(tier.price for tier in price.tiers if tier.start <= above)][-1]
    return "" if price is None else f"{Decimal(price).normalize():f}"


def rows(model: Any) -> list[str]:
    """Oldest price first, and within it the shortest context first; none if a day's price is not one price."""
    dated = [(p.constraint, p.prices) for p in model.prices] if isinstance(model.prices, list) else [(None, model.prices)]
    found = []
    for constraint, prices in dated:
        rates = [getattr(prices, name, None) for name in RATES]
        if None in rates[:2] or (constraint and not hasattr(constraint, "start_date")):
            return []
        since = str(constraint.start_date) if constraint else ""
        for above in sorted({0} | {tier.start for price in rates for tier in getattr(price, "tiers", [])}):
            found.append(",".join([since, str(above), *(rate(price, above) for price in rates)]))
    return found


def main() -> None:
    table: dict[str, list[str]] = {}
    for maker in MAKERS:
        provider = next(p for p in providers if p.id == maker)
        for model in provider.models:
            for name in {model.id.lower(), *spellings(model.match)}:
                resold = maker == "google" and not name.startswith("gem")
                if re.fullmatch(r"[\w.-]*\w", name) and provider.find_model(name) is model and not resold:
                    table.setdefault(name, rows(model))
    lines = [
        f"# From genai-prices {version('genai-prices')}; see NOTICE. Dollars per million tokens.",
        "model,since,context_above,input,output,cache_read,cache_write,cache_write_1h",
        *(f"{name},{row}" for name in sorted(table) for row in table[name]),
    ]
    Path(__file__).with_name("table.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

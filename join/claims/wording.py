"""Claims in words, for a person or an agent."""

from __future__ import annotations

import time

from tailroom.chat.claim_lines import listed, span
from tailroom.claims import GRANTED, REFUSED, Claim, ClaimResult

NO_CLAIMS = "Nothing is claimed."
_SHOWN = 8


def left(claim: Claim) -> str:
    return span(claim.until - time.time())


def held(claims: list[Claim], limit: int = _SHOWN) -> str:
    said = [
        f"{claim.holder} holds {listed([claim.path])} for another {left(claim)}"
        + ("" if claim.confirmed else " (unconfirmed)")
        for claim in claims[:limit]
    ]
    return "; ".join(said) + (f"; and {len(claims) - limit} more" if claims[limit:] else "")


def of_claim(result: ClaimResult) -> str:
    if result.status == REFUSED:
        return f"Refused: {held(result.claims)}. Nothing was claimed."
    paths = listed([claim.path for claim in result.claims])
    if result.status == GRANTED:
        return f"Claimed {paths} for {left(result.claims[0])}."
    return (
        f"Your claim on {paths} is unconfirmed: the relay is away, and another may hold it. It is "
        "settled when the relay is back, and you are told in the chat if it lost."
    )


def of_release(result: ClaimResult) -> str:
    if result.status == REFUSED:
        return f"Refused: {held(result.claims)}. Only its holder releases a claim."
    if not result.claims:
        return "You hold no such claim. One on a folder is released by naming the folder."
    paths = listed([claim.path for claim in result.claims])
    later = (
        "" if result.granted else " That is unconfirmed: others learn it when the relay is back."
    )
    return f"Released {paths}.{later}"

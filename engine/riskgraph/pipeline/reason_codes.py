"""The check that `[reasons]` names only things that the book has."""

from riskgraph.errors import InputError, nearest
from riskgraph.features.wording import own_phrase
from riskgraph.intake.project import sections
from riskgraph.intake.settings import Repeated, Settings
from riskgraph.intake.tables import attributes
from riskgraph.network.wording import COUNTERPARTIES, network_phrase
from riskgraph.timeline.book import Book


def check_reason_codes(settings: Settings, book: Book) -> None:
    """Refuse a name that is no column, table or feature, or that stands under two codes."""
    if not settings.reasons:
        return
    known, codes = {COUNTERPARTIES, "network", *settings.derived}, dict[str, str]()
    known |= {each.name if isinstance(each, Repeated) else key for key, each in sections(settings)}
    for table in (
        book.loans,
        book.parties,
        book.series,
        *book.history.values(),
        *book.events.values(),
    ):
        known |= set(attributes(table[:0]).columns)
    for code, reason in settings.reasons.items():
        for name in reason.features:
            made_from = set(own_phrase(name, settings).sources)
            if not ((made_from | {name}) & known or not made_from or network_phrase(name)):
                raise InputError(
                    f"[reasons] {code} names {name!r}, which is no column, table or feature of "
                    f"the book.{nearest(name, known)}"
                )
            if codes.setdefault(name, code) != code:
                raise InputError(
                    f"[reasons] puts {name!r} under both {codes[name]} and {code}; keep one."
                )

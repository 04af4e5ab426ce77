"""The signals of a case are one bit mask: its pairs of allocator events, and above them its branches."""

MOST_EVENTS = 64
PAIR_BITS = MOST_EVENTS**2

EVENTS_HEADING, BRANCHES_HEADING = "Allocator events", "Branches of"


def count_branches(signals: int) -> int:
    return (signals >> PAIR_BITS).bit_count()


def is_signal(heading: str) -> bool:
    """Whether what a survey lists under this heading is among the signals too."""
    return heading.startswith((EVENTS_HEADING, BRANCHES_HEADING))

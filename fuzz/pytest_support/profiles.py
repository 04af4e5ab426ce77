"""Hypothesis profiles. They set the number of cases for the `regfuzz` fixture, and for the user's own `@given`."""

from functools import cache

from hypothesis import HealthCheck, settings

PROFILES = {"regfuzz-quick": 500, "regfuzz-ci": 10_000, "regfuzz-nightly": 500_000}


@cache
def register_profiles() -> None:
    for name, cases in PROFILES.items():
        settings.register_profile(
            name,
            settings.get_profile("default"),
            max_examples=cases,
            deadline=None,
            suppress_health_check=[HealthCheck.too_slow],
        )


def cases_of_profile() -> int:
    """Hypothesis's own 100 examples are too few to say much about an allocator."""
    cases = settings().max_examples
    built_in = settings.get_current_profile_name() in ("default", "ci")
    return max(cases, PROFILES["regfuzz-quick"]) if built_in else cases

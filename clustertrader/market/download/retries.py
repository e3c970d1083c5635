"""Telling failures that pass from those that stay, and waiting out the first kind."""

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential


class FetchError(Exception):
    """The source has no such data. The message is the reason that users see."""


class PassingError(FetchError):
    """A rate limit or an outage: a later try may succeed."""


patiently = retry(
    retry=retry_if_exception_type(PassingError),
    wait=wait_exponential(multiplier=2),
    stop=stop_after_attempt(5),
    reraise=True,
)

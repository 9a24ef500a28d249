"""What a mock records of who is paying."""

from email.message import Message

HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key", "x-gateway-key")


def credentials(headers: Message) -> list[str]:
    """The secrets that came with a request. X-Gateway-Key stands for a gateway's own header."""
    return sorted({headers[name].removeprefix("Bearer ") for name in HEADERS if headers[name]})

"""The limits on wrong passwords, which django-axes applies."""

from ipaddress import IPv6Address, IPv6Network, ip_address

from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest
from django.utils import timezone

PER_ADDRESS = 10
# Some people have many addresses, and a proxy that is set up wrongly passes on made-up ones.
PER_ACCOUNT = 100
UNKNOWN_ADDRESS = "0.0.0.0"


def client_address(request: HttpRequest) -> str:
    """Headers are never read here. The server has put in what a trusted proxy reported."""
    try:
        address = ip_address(request.META.get("REMOTE_ADDR", ""))
    except ValueError:
        return UNKNOWN_ADDRESS
    if isinstance(address, IPv6Address):
        # One household has a whole /64 network, and can use any address in it.
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False)[0])
    return str(address)


def failure_limit(request: HttpRequest, credentials: dict[str, str] | None) -> int:
    """How many wrong passwords this address may give for this account."""
    recent = AccessAttempt.objects.filter(
        username=get_client_username(request, credentials),
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    )
    failures = recent.aggregate(total=Sum("failures_since_start", default=0))["total"]
    return PER_ADDRESS if failures < PER_ACCOUNT else 0

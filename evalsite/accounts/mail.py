"""The mail with a link for somebody who has forgotten their password."""

import logging
from hashlib import sha256
from threading import Thread

from django.contrib.auth.models import User
from django.core.cache.backends.locmem import LocMemCache

from evalsite.accounts.links import password_link

PAUSE_MINUTES = 5
# The addresses for which a link was asked lately, whether or not they have an account.
asked_for = LocMemCache("asked for", {"TIMEOUT": PAUSE_MINUTES * 60, "MAX_ENTRIES": 100_000})


def mail_password_link(address: str) -> bool:
    """Gives False if one was asked for lately.

    Neither the result nor the time that it takes tells whether the address has an account.
    """
    if not asked_for.add(sha256(address.casefold().encode()).hexdigest(), True):
        return False
    for user in User.objects.filter(email__iexact=address, is_active=True):
        Thread(target=_send, args=[user, password_link(user)]).start()
    return True


def _send(user: User, link: str) -> None:
    text = f"Set a new password for {user} here, within a day:\n\n{link}"
    try:
        user.email_user("Your link to Evalsite", text)
    except OSError as error:  # The errors of SMTP and TLS are among these.
        logging.getLogger(__name__).error(
            "The mail for %s was not sent. Check EMAIL_URL and EMAIL_FROM. %r", user, error
        )

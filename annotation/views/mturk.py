"""The crowd link as Mechanical Turk's ExternalQuestion, which is shown in a frame.

The work itself opens in a new tab. So no other page may be framed, and no cookie has to work in a
frame. The page in the frame holds only that link, and the form that hands the code to MTurk.
"""

from collections.abc import Mapping

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.clickjacking import xframe_options_exempt

PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
HOSTS = "https://*.mturk.com"
POLICY = f"default-src 'self'; base-uri 'none'; form-action {HOSTS}; frame-ancestors {HOSTS}"
# Anybody can write `turkSubmitTo`, so it only chooses between MTurk's two addresses.
LIVE, SANDBOX = "https://www.mturk.com", "https://workersandbox.mturk.com"


def is_in_frame(request: HttpRequest, given: Mapping[str, str]) -> bool:
    """`given` holds the address's parameters, with their names in lower case."""
    return "assignmentid" in given and request.headers.get("Sec-Fetch-Dest") == "iframe"


@xframe_options_exempt
def frame_page(request: HttpRequest, given: Mapping[str, str]) -> HttpResponse:
    context = {
        "is_preview": given["assignmentid"] == PREVIEW,
        "assignment": given["assignmentid"],
        "worker": given.get("workerid", ""),
        "mturk": SANDBOX if given.get("turksubmitto", "").rstrip("/") == SANDBOX else LIVE,
    }
    response = render(request, "rating/mturk.html", context)
    response["Content-Security-Policy"] = POLICY
    return response

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET
from sesame.backends import ModelBackend

FRESH_LINK = "signed_in_by_link"


@login_not_required
@require_GET
def follow_link(request: HttpRequest) -> HttpResponse:
    # Not `authenticate`: a link can't be guessed, so the limit on passwords mustn't block it.
    user = ModelBackend().authenticate(request, request.GET.get("token", ""))
    if user:
        login(request, user, "django.contrib.auth.backends.ModelBackend")  # which spends the link
        request.session[FRESH_LINK] = True
    elif not request.user.is_authenticated:
        return render(request, "accounts/used_link.html", status=403)
    return redirect("projects")


def set_password(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    # A link is how somebody who has forgotten their password gets back in.
    knows_old = user.has_usable_password() and not request.session.get(FRESH_LINK)
    form = (PasswordChangeForm if knows_old else SetPasswordForm)(user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        request.session.pop(FRESH_LINK, None)
        messages.success(request, "Your password is set.")
        return redirect("projects")
    return render(request, "accounts/password.html", {"form": form})

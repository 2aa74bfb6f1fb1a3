import time

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from sesame.backends import ModelBackend

from evalsite.accounts.access import for_administrators
from evalsite.accounts.blocking import set_blocked
from evalsite.accounts.forms import ForgotForm, ask_for_email, save_email
from evalsite.accounts.links import PASSWORD_SCOPE, password_path
from evalsite.accounts.mail import PAUSE_MINUTES, mail_password_link
from evalsite.web.stale import is_current

FRESH_LINK = "signed_in_by_link"
PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


@login_not_required
@require_GET
def follow_link(request: HttpRequest) -> HttpResponse:
    # Django's `authenticate` would apply the limit on wrong passwords, which a link doesn't need.
    user = ModelBackend().authenticate(request, request.GET.get("token", ""))
    if user:
        login(request, user, PASSWORD_BACKEND)  # This uses the link up.
        request.session[FRESH_LINK] = time.time()
    elif not request.user.is_authenticated:
        return render(request, "accounts/used_link.html", status=403)
    return redirect("projects")


def set_password(request: HttpRequest) -> HttpResponse:
    user = request.user
    assert isinstance(user, User)
    # A link is how somebody who has forgotten their password gets back in.
    just_linked = time.time() - request.session.get(FRESH_LINK, 0) < 3600
    knows_old = user.has_usable_password() and not just_linked
    form = (PasswordChangeForm if knows_old else SetPasswordForm)(user, request.POST or None)
    ask_for_email(form, user.email)
    if form.is_valid():
        update_session_auth_hash(request, save_email(form, form.save()))
        request.session.pop(FRESH_LINK, None)
        messages.success(request, "Your password is set.")
        return redirect("projects")
    return render(request, "accounts/password.html", {"form": form})


@login_not_required
@never_cache
def set_password_by_link(request: HttpRequest) -> HttpResponse:
    user = ModelBackend().authenticate(request, request.GET.get("token", ""), scope=PASSWORD_SCOPE)
    if user is None:
        return render(request, "accounts/used_link.html", status=403)
    form = SetPasswordForm(user, request.POST or None)
    if form.is_valid():
        login(request, form.save(), PASSWORD_BACKEND)
        messages.success(request, "Your password is set.")
        return redirect("projects")
    return render(request, "accounts/password.html", {"form": form})


@login_not_required
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = ForgotForm(request.POST or None) if settings.SENDS_MAIL else None
    sent = False
    if form and form.is_valid():
        sent = mail_password_link(form.cleaned_data["email"])
        if not sent:
            form.add_error(
                None,
                f"No new link was sent, because one was asked for in the last {PAUSE_MINUTES} "
                "minutes. Look for that one in your mail and spam, or ask again later.",
            )
    return render(request, "accounts/forgot.html", {"form": form, "sent": sent})


@never_cache
@for_administrators
def users(request: HttpRequest) -> HttpResponse:
    context: dict[str, object] = {"users": User.objects.order_by("username")}
    if request.method == "POST":
        others = User.objects.exclude(username=request.user.get_username())
        user = get_object_or_404(others, username=request.POST.get("user"))
        action = request.POST.get("do")
        if not is_current(request, user.is_active):
            return redirect("users")
        if action in ("block", "unblock"):
            set_blocked(user, action == "block")
            return redirect("users")
        context |= {"linked": user, "path": password_path(user)}
    return render(request, "site/users.html", context)

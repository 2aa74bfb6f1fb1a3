import time
from threading import Thread

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_GET
from sesame.backends import ModelBackend

from evalsite.accounts.forms import ForgotForm, ask_for_email, save_email
from evalsite.accounts.links import sign_in_link, sign_in_path

FRESH_LINK = "signed_in_by_link"


@login_not_required
@require_GET
def follow_link(request: HttpRequest) -> HttpResponse:
    # Not `authenticate`: a link can't be guessed, so the limit on passwords mustn't block it.
    user = ModelBackend().authenticate(request, request.GET.get("token", ""))
    if user:
        login(request, user, "django.contrib.auth.backends.ModelBackend")  # which spends the link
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
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = ForgotForm(request.POST or None) if settings.SENDS_MAIL else None
    sent = form is not None and form.is_valid()
    if form and sent:
        for user in User.objects.filter(email__iexact=form.cleaned_data["email"], is_active=True):
            if cache.add(f"mailed-{user.pk}", True, timeout=300):
                text = (
                    f"This link signs you in as {user} once, within a day:\n\n{sign_in_link(user)}"
                )
                # On the side, so that the time of the answer doesn't tell who has an account.
                Thread(target=user.email_user, args=["Your link to Evalsite", text]).start()
    return render(request, "accounts/forgot.html", {"form": form, "sent": sent})


def users(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Only the site's administrators can do this.")
    context: dict[str, object] = {"users": User.objects.order_by("username")}
    if request.method == "POST":
        others = User.objects.exclude(pk=request.user.pk)
        user = get_object_or_404(others, username=request.POST.get("user"))
        if request.POST.get("do") != "link":
            unblock = request.POST.get("do") == "unblock"
            others.filter(pk=user.pk).update(is_active=unblock)
            for membership in user.memberships.all():
                # An owner has seen the open invitations, and each would make them a new account.
                if membership.is_owner and not unblock:
                    membership.project.invitations.all().delete()
            return redirect("users")
        context |= {"linked": user, "path": sign_in_path(user)}
    return render(request, "site/users.html", context)

"""A session's cookies.

Browsers send a host's cookies to all of its ports, and on 127.0.0.1 anyone's program can listen. So the session
cookie is scoped to a path that nobody can guess: another port never receives it, and the path is useless without it.
Download links have a fixed path, so they get a second cookie that opens nothing else. The sign-in forms get the
same lesser secret, by which a new session finds the one that it replaces.
"""

from fastapi import Request, Response

from emma.base.durations import DAY
from emma.base.ids import digest
from emma.identity import sign_ins
from emma.identity.sign_ins import SESSION_LIFETIMES, Site
from emma.web.origins import address_of

SESSION_COOKIE = "emma_session"
FILES_COOKIE = "emma_files"
# A person's session may be renewed, so its cookies last as long as browsers allow. Its own end is what counts.
COOKIE_LIFETIMES = SESSION_LIFETIMES | {"me": 400 * DAY}


def path_segment_of(secret: str) -> str:
    """Returns the unguessable part of a session's path."""
    return digest("door", secret)[:24]


def root_of(request: Request, site: Site, secret: str) -> str:
    return f"{address_of(request).prefix}/{site}/{path_segment_of(secret)}/"


def set_cookies(request: Request, response: Response, site: Site, secret: str) -> None:
    age, secure = COOKIE_LIFETIMES[site], request.headers.get("origin", "").startswith("https:")
    root = root_of(request, site, secret)
    response.set_cookie(SESSION_COOKIE, secret, age, path=root, secure=secure, httponly=True, samesite="strict")
    prefix, lesser = address_of(request).prefix, sign_ins.files_secret(secret)
    response.set_cookie(
        _earlier_cookie(site), lesser, age, path=f"{prefix}/login/", secure=secure, httponly=True, samesite="strict"
    )
    if site == "me":
        # Lax, since a download link is followed from a chat.
        path = f"{prefix}/files/"
        response.set_cookie(FILES_COOKIE, lesser, age, path=path, secure=secure, httponly=True, samesite="lax")


def clear_cookies(request: Request, response: Response, site: Site) -> None:
    prefix = address_of(request).prefix
    response.delete_cookie(SESSION_COOKIE, root_of(request, site, request.cookies[SESSION_COOKIE]))
    response.delete_cookie(_earlier_cookie(site), f"{prefix}/login/")
    if site == "me":
        response.delete_cookie(FILES_COOKIE, f"{prefix}/files/")


def earlier_session(request: Request, site: Site) -> str | None:
    """Returns the lesser secret of the session that a browser has as it signs in again."""
    return request.cookies.get(_earlier_cookie(site))


def _earlier_cookie(site: Site) -> str:
    return f"emma_earlier_{site}"

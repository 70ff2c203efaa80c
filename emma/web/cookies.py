"""A session's cookies.

Browsers send a host's cookies to all of its ports, and on 127.0.0.1 anyone's program can listen. So the session
cookie is scoped to a path that nobody can guess: another port never receives it, and the path is useless without it.
Download links have a fixed path, so they get a second cookie that opens nothing else.
"""

from fastapi import Request, Response

from emma.base.ids import digest
from emma.identity import sign_ins
from emma.identity.sign_ins import SESSION_LIFETIMES, Site
from emma.web.origins import address_of

SESSION_COOKIE = "emma_session"
FILES_COOKIE = "emma_files"


def path_segment_of(secret: str) -> str:
    """Returns the unguessable part of a session's path."""
    return digest("door", secret)[:24]


def root_of(request: Request, site: Site, secret: str) -> str:
    return f"{address_of(request).prefix}/{site}/{path_segment_of(secret)}/"


def set_cookies(request: Request, response: Response, site: Site, secret: str) -> None:
    age, secure = SESSION_LIFETIMES[site], request.headers.get("origin", "").startswith("https:")
    root = root_of(request, site, secret)
    response.set_cookie(SESSION_COOKIE, secret, age, path=root, secure=secure, httponly=True, samesite="strict")
    if site == "me":
        # Lax, since a download link is followed from a chat.
        path, value = f"{address_of(request).prefix}/files/", sign_ins.files_secret(secret)
        response.set_cookie(FILES_COOKIE, value, age, path=path, secure=secure, httponly=True, samesite="lax")

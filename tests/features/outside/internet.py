"""Stand-ins for the web, SearXNG, the Brave Search API and Open-Meteo. Everything is on loopback.

Names that end in `.example` resolve to one port, which counts as public. `intranet.example` resolves to another, which
does not. No other name resolves.
"""

import socket
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_plus

from aiohttp import web
from aiohttp.abc import AbstractResolver

BRAVE_KEY = "BSA-stand-in-key"
TOWNS = {
    "bergen": {"name": "Bergen", "latitude": 60.39, "longitude": 5.32, "admin1": "Vestland", "country": "Norway"},
    "tokyo": {"name": "Tokyo", "latitude": 35.69, "longitude": 139.69, "country": "Japan", "country_code": "JP"},
    "greenwich": {"name": "Greenwich", "latitude": 51.48},  # Zeros are left out.
}
HOURLY = {"temperature_2m": 4.4, "weather_code": 61, "precipitation_probability": None}
DAILY = {
    "weather_code": 63,
    "temperature_2m_min": -0.4,
    "temperature_2m_max": 6.6,
    "precipitation_sum": 12.5,
    "wind_speed_10m_max": 8.2,
}


def article(*paragraphs, title="An article"):
    filler = "The committee met on a grey afternoon, and went through the plans for the coming season in some detail."
    body = "".join(f"<p>{each}</p>" for each in (filler, *paragraphs, filler.replace("grey", "later")))
    return (
        f"<html><head><title>{title}</title><script>track()</script></head><body>"
        f'<nav><a href="/">Home</a> <a href="/shop">Shop now</a></nav><article><h1>{title}</h1>{body}</article>'
        "<footer>Cookie settings</footer></body></html>"
    )


class Internet:
    def __init__(self):
        self.pages = {}  # HTML, or a handler, by address
        self.results = []  # Each a title, an address and a snippet
        self.requests, self.private_requests = [], []
        self.fault = None  # How the services fail
        self._runners = []

    async def start(self):
        self.port, self.private_port = await self._serve(self._public), await self._serve(self._private)
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {f"EMMA_{name}_URL": self.url for name in ("SEARCH", "WEATHER", "PLACES", "BRAVE")}

    async def stop(self):
        for runner in self._runners:
            await runner.cleanup()

    @property
    def heard(self):
        """All that any server has been sent, and every name that was looked up."""
        return unquote_plus("\n".join(self.requests))

    def resolver(self):
        return _Resolver(self)

    async def _serve(self, handler):
        self._runners.append(runner := web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.01))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner.addresses[0][1]

    async def _private(self, request):
        self.private_requests.append(request.path)
        return web.Response(text="The router's settings")

    async def _public(self, request):
        self.requests.append(f"{request.method} {request.url} {dict(request.headers)} {await request.text()}")
        if request.url.host == "127.0.0.1":
            services = {"/search": self._searxng, "/res/v1/web/search": self._brave}
            services |= {"/v1/search": self._places, "/v1/forecast": self._forecast}
            return services[request.path](request) if request.path in services else web.Response(status=404)
        page = self.pages.get(str(request.url))
        if callable(page):
            return await page(request)
        return web.Response(text=page, content_type="text/html") if page else web.Response(status=404, text="Gone")

    def _searxng(self, request):
        if request.query.get("format") != "json":
            return web.Response(text="<html></html>", content_type="text/html")
        if self.fault in ("no json", "limit"):
            return web.Response(status=403 if self.fault == "no json" else 429)
        if not (query := request.query.get("q")):
            return web.json_response({"error": "No query"}, status=400)
        if any(word.startswith("!!") for word in query.split()):
            return web.Response(status=302, headers={"Location": "http://bang.example/"})
        results = [{"title": t, "url": u, "content": c, "engine": "mojeek"} for t, u, c in self.results]
        silent = [["mojeek", "Suspended: CAPTCHA"]] if self.fault == "engines" else []
        rest = {name: [] for name in ("answers", "corrections", "infoboxes", "suggestions")}
        return web.json_response({"query": query, "results": results, "unresponsive_engines": silent, **rest})

    def _brave(self, request):
        def refusal(status, code):
            error = {"status": status, "code": code, "detail": "Refused."}
            return web.json_response({"type": "ErrorResponse", "error": error, "time": 0}, status=status)

        query = request.query.get("q", "")
        if request.headers.get("X-Subscription-Token") != BRAVE_KEY:
            return refusal(422, "SUBSCRIPTION_TOKEN_INVALID")
        if not 0 < len(query) <= 400 or len(query.split()) > 50 or not 0 < int(request.query.get("count", 20)) <= 20:
            return refusal(422, "VALIDATION")
        if self.fault == "limit":
            return refusal(429, "RATE_LIMITED")
        mark = "{}" if request.query.get("text_decorations") == "false" else "<strong>{}</strong>"
        results = [{"title": t, "url": u, "description": mark.format(c)} for t, u, c in self.results]
        found = {"web": {"type": "search", "results": results}} if results else {}
        return web.json_response({"type": "search", "query": {"original": query}, **found})

    def _places(self, request):
        if "name" not in request.query:
            return web.json_response({"error": True, "reason": "No value found at path 'name'."}, status=400)
        town = TOWNS.get(request.query["name"].partition(",")[0].lower())
        return web.json_response({"generationtime_ms": 0.4, **({"results": [town]} if town else {})})

    def _forecast(self, request):
        query, now = request.query, datetime.now(UTC)
        hourly, daily = query["hourly"].split(","), query["daily"].split(",")
        is_known = set(hourly) <= HOURLY.keys() and set(daily) <= DAILY.keys()
        if self.fault or not (is_known and "timezone" in query and abs(float(query["latitude"])) <= 90):
            return web.json_response({"error": True, "reason": "Cannot initialize from invalid value"}, status=400)
        hours = [f"{now + timedelta(hours=n):%Y-%m-%dT%H:00}" for n in range(int(query.get("forecast_hours", 168)))]
        days = [f"{now + timedelta(days=n):%Y-%m-%d}" for n in range(7)]
        tables = {
            "hourly": {"time": hours, **{name: [HOURLY[name]] * len(hours) for name in hourly}},
            "daily": {"time": days, **{name: [DAILY[name]] * 7 for name in daily}},
        }
        return web.json_response({"latitude": float(query["latitude"]), "timezone": "GMT", **tables})


class _Resolver(AbstractResolver):
    def __init__(self, internet):
        self._internet = internet

    async def resolve(self, host, port=0, family=socket.AF_INET):
        self._internet.requests.append(f"DNS {host}")
        if not host.endswith(".example"):
            raise socket.gaierror(socket.EAI_NONAME, "No such name")
        port = self._internet.private_port if host == "intranet.example" else self._internet.port
        return [{"hostname": host, "host": "127.0.0.1", "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    async def close(self):
        pass

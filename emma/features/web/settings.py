"""Where the outside services are."""

from pydantic import SecretStr

from emma.base.settings import SettingsGroup, Url


class WebSettings(SettingsGroup):
    search_url: Url | None = None  # A SearXNG. It comes before Brave.
    brave_key: SecretStr | None = None
    brave_url: Url = "https://api.search.brave.com"
    weather_url: Url = "https://api.open-meteo.com"
    places_url: Url = "https://geocoding-api.open-meteo.com"
    calendar_hosts: str = ""

    @property
    def can_search(self) -> bool:
        return bool(self.search_url or self.brave_key)

"""The forecast for a named place, from Open-Meteo."""

import re
from datetime import date
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from emma.base.errors import NotFound
from emma.base.phrases import Phrase
from emma.features.web.fetching import ask_service, decoded_answer
from emma.features.web.settings import WebSettings
from emma.text.translations import ENGLISH, Translator

LONGEST_NAME = 40
HOURS_APART = 3
# By the lowest WMO code of each
SKIES = {
    0: Phrase("clear"),
    1: Phrase("partly cloudy"),
    3: Phrase("overcast"),
    45: Phrase("fog"),
    51: Phrase("drizzle"),
    56: Phrase("freezing rain"),
    61: Phrase("rain"),
    66: Phrase("freezing rain"),
    71: Phrase("snow"),
    80: Phrase("showers"),
    85: Phrase("snow"),
    95: Phrase("thunderstorms"),
}

Series = list[float | None]  # A model that lacks a value gives null.


class _Town(Struct):
    name: str = ""
    latitude: float = 0  # A zero is left out.
    longitude: float = 0
    admin1: str = ""
    country: str = ""
    country_code: str = ""


class _Towns(Struct):
    results: list[_Town] = []


class _Hours(Struct):
    time: list[Annotated[str, Meta(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d$")]]
    temperature_2m: Series
    weather_code: Series
    precipitation_probability: Series


class _Days(Struct):
    time: list[date]
    weather_code: Series
    temperature_2m_min: Series
    temperature_2m_max: Series
    precipitation_sum: Series
    wind_speed_10m_max: Series


class _Tables(Struct):
    hourly: _Hours
    daily: _Days


class Forecast(NamedTuple):
    town: _Town
    hours: _Hours
    days: _Days

    @property
    def place(self) -> str:
        """Anyone can edit these names, so they are for the person alone, and hold only letters."""
        names = dict.fromkeys(filter(None, (self.town.name, self.town.admin1, self.town.country)))
        return ", ".join(re.sub(r"[!-&(-,./:-@\[-`{-~\s]+", " ", name[:LONGEST_NAME]).strip() for name in names)

    def day_lines(self, say: Translator) -> list[str]:
        days = self.days
        columns = days.weather_code, days.temperature_2m_min, days.temperature_2m_max, days.precipitation_sum
        return [
            say(
                "{day}: {sky}, {low} to {high} °C, {rain} mm, wind up to {wind} m/s",
                day=say.day(day),
                sky=_sky(code),
                low=_whole(low),
                high=_whole(high),
                rain="?" if rain is None else f"{rain:g}",
                wind=_whole(wind),
            )
            for day, code, low, high, rain, wind in zip(days.time, *columns, days.wind_speed_10m_max, strict=False)
        ]

    def for_model(self) -> str:
        """Returns numbers and Emma's own words alone, so that it exposes the conversation to nobody's text."""
        hours, country = self.hours, re.sub("[^A-Z]", "", self.town.country_code)[:2]
        rows = zip(hours.time, hours.weather_code, hours.temperature_2m, hours.precipitation_probability, strict=False)
        hourly = [
            f"{time}: {_sky(code)}, {_whole(degrees)} °C, precipitation {_whole(chance)}%"
            for time, code, degrees, chance in list(rows)[::HOURS_APART]
        ]
        return "\n".join(
            [f"Country: {country or 'unknown'}. Times are local, from now on.", *hourly, *self.day_lines(ENGLISH)]
        )


async def forecast_for(settings: WebSettings, place: str, language: str) -> Forecast:
    asked = {"name": place, "count": 1, "language": language.partition("-")[0]}
    towns = decoded_answer(await ask_service(f"{settings.places_url}/v1/search", asked), _Towns).results
    if not towns:
        raise NotFound(Phrase("I found no such place. Try the name of a town, in English."))
    fields = {
        "latitude": towns[0].latitude,
        "longitude": towns[0].longitude,
        "hourly": ",".join(_Hours.__struct_fields__[1:]),
        "daily": ",".join(_Days.__struct_fields__[1:]),
        "forecast_hours": 24,
        "wind_speed_unit": "ms",
        "timezone": "auto",
    }
    tables = decoded_answer(await ask_service(f"{settings.weather_url}/v1/forecast", fields), _Tables)
    return Forecast(towns[0], tables.hourly, tables.daily)


def _sky(code: float | None) -> Phrase | str:
    return "?" if code is None else SKIES[max((lowest for lowest in SKIES if lowest <= code), default=0)]


def _whole(number: float | None) -> str:
    return "?" if number is None else str(round(number))

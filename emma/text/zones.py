"""Time zones by the names that people use: `Asia/Tokyo`, `Tokyo`, `東京`, or a country that has one zone."""

import re
import zoneinfo
from functools import cache

from emma.text.languages import languages_of
from emma.text.search.terms import UNSPACED_LETTER, folded

# Large places that no zone is named after
OTHER_PLACES = {
    "Asia/Tokyo": "osaka kyoto yokohama nagoya sapporo fukuoka okinawa jst 大阪 京都 横浜 名古屋 札幌 福岡 神戸 沖縄",
    "Asia/Taipei": "kaohsiung taichung tainan hsinchu 臺北 臺灣 新北 桃園 新竹 台中 臺中 台南 臺南 高雄",
    "Asia/Bangkok": "chiangmai phuket กรุงเทพ กรุงเทพมหานคร กทม เชียงใหม่ ภูเก็ต ขอนแก่น ประเทศไทย เมืองไทย",
    "Asia/Shanghai": "beijing china shenzhen guangzhou 北京 中國 中国",
    "Asia/Kolkata": "delhi newdelhi mumbai bangalore bengaluru",
    "Europe/Oslo": "bergen trondheim stavanger tromsø kristiansand drammen",
    "Europe/Berlin": "germany munich hamburg frankfurt",
    "Europe/London": "uk england scotland manchester edinburgh",
    "America/Los_Angeles": "sanfrancisco seattle california",
    "America/New_York": "boston miami atlanta nyc washingtondc",
    "America/Chicago": "dallas houston austin",
}


def zone_named(name: str) -> str | None:
    """Returns the IANA name of the zone that a name stands for."""
    if exact := _iana_names().get(name.strip().lower().replace(" ", "_")):
        return exact if "/" in exact or exact.isupper() else _places("en").get(_key(name), exact)
    key = _key(name)
    return next(filter(None, (_places(language).get(key) for language in languages_of(name))), None)


def zones_in(sentence: str) -> set[str]:
    """Returns the zones of the places that a sentence mentions."""
    words = re.findall(r"[a-zà-ÿ/_]+", sentence.lower())
    runs = (" ".join(words[at : at + count]) for count in (3, 2, 1) for at in range(len(words)))
    zones = {zone for run in runs if len(run) > 3 and (zone := zone_named(run))}
    rest, places = _key(sentence), _places(languages_of(sentence)[0])
    for place in sorted(
        (each for each in places if len(each) > 1 and UNSPACED_LETTER.match(each)), key=len, reverse=True
    ):
        if place in rest:
            # The longest name wins, and タイ is not in タイムゾーン.
            rest, count = re.subn(f"(?<![ァ-ー]){re.escape(place)}(?![ァ-ー])", " ", rest)
            zones |= {places[place]} if count else set()
    return zones


def _key(name: str) -> str:
    return re.sub(r"[\s_.・·'-]|[市ฯ]$", "", folded(name))


@cache
def _iana_names() -> dict[str, str]:
    return {name.lower(): name for name in zoneinfo.available_timezones()}


@cache
def _places(language: str) -> dict[str, str]:
    """Returns zones by their cities and countries, as CLDR names them in a language."""
    from importlib.resources import files

    from babel import Locale
    from babel.core import get_global

    locale, aliases = Locale.parse(language, sep="-"), get_global("zone_aliases")
    table = files("tzdata.zoneinfo").joinpath("zone.tab").read_text("utf-8").splitlines()
    countries = {row[2]: row[0] for row in (line.split("\t") for line in table if not line.startswith("#"))}
    places: dict[str, str] = {}
    for zone, country in countries.items():
        if list(countries.values()).count(country) == 1:
            places[locale.territories.get(country, zone)] = zone
        named = locale.time_zones.get(zone) or locale.time_zones.get(aliases.get(zone, zone), {})
        places[named.get("city", zone)] = places[zone.rpartition("/")[2]] = zone
    places |= {place: zone for zone, names in OTHER_PLACES.items() for place in names.split()}
    return {_key(place): zone for place, zone in places.items()}

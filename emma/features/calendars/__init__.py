"""People's and spaces' calendars, over CalDAV or from an iCalendar address. See docs/running/tools.md."""

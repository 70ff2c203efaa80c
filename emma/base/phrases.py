"""Sentences that are written before it is known who will read them."""


class Phrase:
    """An English sentence with `{named}` places, which a `Translator` can later say in another language.

    A value may be a phrase itself. Values are never read as templates, so a person's braces stay text.
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values

    def __str__(self) -> str:
        return self.template.format_map(self.values)

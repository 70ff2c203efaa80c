"""Ordinary replies that a filter could damage: some written out, and the rest made from this project's own files."""

import json
import random
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LANGUAGES = {".py": "python", ".md": "markdown", ".html": "html", ".css": "css", ".js": "js", ".toml": "toml"}

WRITTEN = [
    'Here:\n```html\n<img src="https://a.example/a.png" onload="go()">\n<script src="app.js"></script>\n```',
    "```html\n<p>Hi</p>\n```\n\n```css\np { background: url(a.png) }\n```\n\n```js\nfetch('/a')\n```",
    "```mermaid\ngraph TD\n  A --> B\n```",
    '```svg\n<svg><image href="a.png"/></svg>\n```',
    "1. Make it:\n\n   ```rust\n   #![allow(unused)]\n   let v = vec![1, 2];\n   ```\n2. Run `vec![3]`.",
    "- First:\n  - Then:\n    ```html\n    <script>go()</script>\n    ```\n- Done",
    "> ```html\n> <img src=a.png>\n> ```",
    "~~~markdown\n![logo](https://a.example/logo.png)\n~~~",
    "Like so:\n\n    <img src=a.png>\n    <style>p {}</style>\n\nThat is all.",
    'Put `<script src="a.js">` last, and write `![alt](url)` too. See [this](https://a.example) on `<style>`.',
    '| Tag | Use |\n|---|---|\n| `<img src="a">` | Pictures |\n| `<video>` | Films |',
    "```yaml\nservices:\n  db:\n    environment:\n      POSTGRES_PASSWORD: changeme\n```",
    "```env\nDATABASE_URL=postgres://app:s3cr3t-pw@db:5432/app\nOPENAI_API_KEY=sk-xxxxxxxxxxxxXXXXXXXXXXXX\n```",
    "```ini\nkey_id = AKIAIOSFODNN7EXAMPLE\nsecret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY\n```",
    '```sh\ncurl -u admin:hunter22 -H "Authorization: Bearer 9f8Gh2kLm4Qp7Rs1" https://a.example\n```',
    "A strong password: `Vq7!mZ2#pLx9`. Or as a passphrase: correct-horse-battery-9.",
    "パスワードは「Kx7!pQ2m」がおすすめです。詳しくはhttps://ja.wikipedia.org/wiki/パスワードをご覧ください。",
    "Join at https://us02web.zoom.us/j/81234567890?pwd=Zk9xT2pLbUd3N0FhQk1vUT09 at nine!",
    "Hi! [This](https://example.com) and <https://example.com/?data=1> show that 1 < 2 <3.",
    '{"html": "<img src=\\"a.png\\"><script>go()</script>", "md": "![a](b)", "password": "Vq7mZ2pLx9"}',
    '[\n  {"code": "```html\\n<style>p {}</style>\\n```"}\n]',
]


def varied(count):
    rng, replies = random.Random(0), list(WRITTEN)
    paths = [path for folder in ("emma", "docs") for path in sorted((ROOT / folder).rglob("*"))]
    kinds = [found for suffix in LANGUAGES if (found := [path for path in paths if path.suffix == suffix])]
    while len(replies) < count:
        path = rng.choice(rng.choice(kinds))
        lines = path.read_text().splitlines()
        start = rng.randrange(max(1, len(lines) - 40))
        text = "\n".join(lines[start : start + 80])
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        fenced = f"This is `{path.name}`:\n\n{fence}{LANGUAGES[path.suffix]}\n{text}\n{fence}\n\nAnything else?"
        replies.append(json.dumps({"file": path.name, "text": text}) if rng.random() < 0.2 else fenced)
    return replies

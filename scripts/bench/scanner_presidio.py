"""Presidio's side of scanner.py. It runs in Presidio's own environment, with no language model and no network."""

import json
import sys
import time
from pathlib import Path

import tldextract
from presidio_analyzer import predefined_recognizers as predefined

# The email recognizer would otherwise fetch the list of public suffixes.
tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)

RECOGNIZERS = {
    "EMAIL": predefined.EmailRecognizer(),
    "PHONE": predefined.PhoneRecognizer(),
    "CARD": predefined.CreditCardRecognizer(),
    "IBAN": predefined.IbanRecognizer(),
    "SSN": predefined.UsSsnRecognizer(),
    "IP": predefined.IpRecognizer(),
}


def find(text: str) -> list[dict[str, object]]:
    return [
        {"start": result.start, "end": result.end, "type": kind}
        for kind, recognizer in RECOGNIZERS.items()
        for result in recognizer.analyze(text, recognizer.supported_entities, None)
    ]


def cpu_seconds(texts: list[str]) -> float:
    began = time.process_time()
    for text in texts:
        find(text)
    return time.process_time() - began


if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    found = {name: [{"spans": find(text)} for text in texts] for name, texts in job["score"].items()}
    print(json.dumps({"found": found, "seconds": {name: cpu_seconds(texts) for name, texts in job["time"].items()}}))

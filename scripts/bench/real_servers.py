"""Holds long conversations with real Ollama and real llama-server, and checks that neither cut anything.

Every prompt is counted with the model's own tokenizer, and the server must have read exactly that many tokens.
The part `tools` reports what SmolLM2-1.7B does with Emma's tools. It installs and downloads what it needs.
"""

import argparse
import base64
import json
import sys
import time
from functools import partial

from harness import remember, scratch_emma
from real_model import Call, real_model, real_ollama, weights
from tokenizers import Tokenizer

TURNS, ATTACHMENT_AT, REPLY_TOKENS, CONTEXT = 30, 12, 16, 4096
SERVERS = {"ollama": real_ollama, "llama-server": partial(real_model, context=CONTEXT)}
PATIENCE = 1800  # Seconds
SETTINGS = {"EMMA_EXTRACT": "false", "EMMA_EMBEDDING": "off", "EMMA_MODEL_TIMEOUT": str(PATIENCE)}
LANGUAGES = {
    "English": {
        "note": "Cupboard {}: the insurance card lies beside the dentist's letter, under the blue folder. ",
        "turn": "On day {} we walk to the harbour, buy fish for supper, and then visit my aunt. What should we pack?",
        "page": "Clause {}: a tenant shall keep the stairs clear, and report any leak to the caretaker. ",
        "question": "What does the lease say about leaks, and where is the insurance card?",
    },
    "Japanese": {
        "note": "棚{}：保険証は歯医者の手紙の隣、青い書類入れの下にあります。",
        "turn": "{}日目は港まで歩いて魚を買います。何を持って行けばいいですか。",
        "page": "第{}条：入居者は階段に物を置かず、水漏れは管理人に知らせること。",
        "question": "契約書は水漏れについて何と言っていますか。保険証はどこですか。",
    },
}
REQUESTS = [
    "hi",
    "What is two and two?",
    "Don't let me forget the oven 20 minutes from now",
    "Did I ever ask you about Lisbon?",
    "Make me a file a.txt with the word hello",
]
# SmolLM2's own template leaves tools out, so Emma offers it none. This one lists them, as the model was trained.
WITH_TOOLS = """{% for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}{% if loop.first and tools %}

You may call these functions: <tools>{{ tools | tojson }}</tools>
To do so, answer <tool_call>[{"name": "function", "arguments": {"argument": "value"}}]</tool_call>{% endif %}\
{% for call in message.tool_calls or [] %}<tool_call>[{{ call.function | tojson }}]</tool_call>{% endfor %}<|im_end|>
{% endfor %}<|im_start|>assistant
"""


def converse(server: str, language: str) -> bool:
    texts = LANGUAGES[language]
    lease = base64.b64encode("\n".join(map(texts["page"].format, range(600))).encode()).decode()
    attached = [{"type": "file", "file": {"filename": "lease.txt", "file_data": lease}}]
    with (
        scratch_emma() as emma,
        SERVERS[server](REPLY_TOKENS) as (model, calls),
        emma.serve(model, **SETTINGS) as daemon,
        daemon.client(key := emma.add_people(["Mei"])["Mei"]) as http,
    ):
        remember(daemon, key, (texts["note"].format(number) * 6 for number in range(8)))
        for turn in range(1, TURNS + 1):
            if turn == TURNS:  # llama-server writes a summary beside the turns, and may need longer than they do.
                wait_for(calls)
            said = texts["turn"].format(turn)
            content = [*attached, {"type": "text", "text": texts["question"]}] if turn == ATTACHMENT_AT else said
            body = {"messages": [{"role": "user", "content": content}]}
            http.post("/v1/chat/completions", json=body, headers={"X-Emma-Chat": "trip"}, timeout=PATIENCE)
            print(f"{server}, {language}: turn {turn}", file=sys.stderr, flush=True)
        wait_for(calls)
    return report(f"{server}, {language}", [call for call in calls if call.response])


def wait_for(calls: list[Call]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not all(call.response for call in calls) and time.monotonic() < deadline:
        time.sleep(1)
    time.sleep(1)  # For Emma to store it


def report(name: str, calls: list[Call]) -> bool:
    tokenizer = Tokenizer.from_file(str(weights("135M").with_name("tokenizer.json")))
    cut, largest = 0, 0
    for call in calls:
        lines = (f"<|im_start|>{each['role']}\n{each['content']}<|im_end|>\n" for each in call.request["messages"])
        sent = len(tokenizer.encode("".join(lines) + "<|im_start|>assistant\n").ids)
        usage = json.loads(call.response).get("usage", {})
        cut += usage.get("prompt_tokens") != sent or usage["total_tokens"] > CONTEXT
        largest = max(largest, sent)
    summaries = sum("running summary" in call.prompt for call in calls)
    used = sum("</summary>" in call.request["messages"][0]["content"] for call in calls)
    has_lease = any("lease.txt, part" in call.prompt for call in calls)
    print(
        f"{name}: {len(calls)} calls, {cut} cut or refused; the largest prompt {largest} of {CONTEXT} tokens; "
        f"{summaries} summaries, used in {used} turns; the attachment was {'read' if has_lease else 'NOT READ'}",
        flush=True,
    )
    return bool(not cut and used and has_lease)


def try_tools(template: str) -> None:
    print(f"SmolLM2-1.7B, with {'a template that lists tools' if template else 'its own template'}")
    with (
        scratch_emma() as emma,
        real_model(64, "1.7B", CONTEXT, template) as (model, calls),
        emma.serve(model, **SETTINGS) as daemon,
        daemon.client(emma.add_people(["Mei"])["Mei"]) as http,
    ):
        for said in REQUESTS:
            calls.clear()
            body = {"messages": [{"role": "user", "content": said}]}
            answer = http.post("/v1/chat/completions", json=body, timeout=PATIENCE).json()
            print(f"> {said}")
            for call in calls:
                wrote = json.loads(call.response)["choices"][0]["message"]
                print(f"  offered {len(call.request.get('tools', ()))} tools, it wrote {wrote}")
            print(f"  Emma said {answer['choices'][0]['message']['content']!r}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*SERVERS, "tools"], help=", ".join([*SERVERS, "tools"]))
    parser.add_argument("--language", choices=LANGUAGES)
    arguments = parser.parse_args()
    parts, languages = arguments.parts, [arguments.language] if arguments.language else LANGUAGES
    held = [converse(server, language) for server in SERVERS if server in parts for language in languages]
    if "tools" in parts:
        try_tools("")
        try_tools(WITH_TOOLS)
    sys.exit(0 if all(held) else 1)


if __name__ == "__main__":
    main()

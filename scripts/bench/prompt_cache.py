"""How much of its prompt llama-server has to read again at the 20th turn of a conversation.

The person, their memories, the shared passages and the 40-word messages are those of turns.py, so each turn recalls
something different. The counts are llama-server's own.
"""

import json
import random
import sys

from harness import scratch_emma
from real_model import real_model
from turns import seed

TURNS, REPLY_TOKENS, TARGET = 20, 64, 1 / 10


def main() -> None:
    rng, messages = random.Random(3), []
    with scratch_emma() as emma, real_model(REPLY_TOKENS) as (model, calls):
        seeded = seed(emma)
        with emma.serve(model) as daemon, daemon.client(next(iter(seeded.memories))) as http:
            print("Turn  Prompt tokens  Read again  Share  Seconds")
            for turn in range(1, TURNS + 1):
                calls.clear()
                messages.append({"role": "user", "content": " ".join(rng.choices(seeded.topics, k=40))})
                reply = http.post("/v1/chat/completions", json={"model": "emma", "messages": messages}).json()
                messages.append({"role": "assistant", "content": reply["choices"][0]["message"]["content"]})
                # A turn can take several calls. Whatever any of them reads is that turn's cost.
                timings = [json.loads(call.response)["timings"] for call in calls]
                prompt = timings[-1]["cache_n"] + timings[-1]["prompt_n"]
                read = sum(timing["prompt_n"] for timing in timings)
                seconds = sum(timing["prompt_ms"] for timing in timings) / 1000
                print(f"{turn:4}{prompt:15}{read:12}{read / prompt:7.0%}{seconds:9.1f}", flush=True)
    met = read / prompt <= TARGET
    print(f"Turn {TURNS} read {read / prompt:.1%} again; at most {TARGET:.0%}: {'met' if met else 'MISSED'}")
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
